/*
 * Turns a block of calls into events. Whatever the block holds, calls nest properly in what it
 * gives, and a thread's last block ends all that are open.
 *
 * Views use reader.h, which drives decoders. Only the loops that share blocks out among the cores
 * use one directly.
 */
#ifndef FTR_UTILS_TRACE_READ_DECODER_H
#define FTR_UTILS_TRACE_READ_DECODER_H

#include "utils/trace/call_stack.h"
#include "utils/trace/compensation.h"
#include "utils/trace/packed_fields.h"
#include "utils/trace/read/pass.h"

enum event_kind {
    EVENT_ENTER,
    EVENT_LEAVE,
    EVENT_STALL,      /* `amount` ns spent waiting for the recorder, until now */
    EVENT_GAP,        /* `amount` records lost, until now; 0 if there is no telling */
    EVENT_ABANDON,    /* the suspended call `id`, of `amount` pieces, will not go on */
    EVENT_NOTE,       /* a mark, unless other notes were asked for */
    EVENT_PAUSE,      /* `amount` ns of the tracer's routine work, since the event before */
    EVENT_THREAD_END, /* or a break in the thread, by damage */
};

/* What is given besides calls, stalls, gaps and marks. */
enum event_options {
    WITH_VALUES = 1 << 0, /* an entry has its arguments, and an exit its result */
    WITH_COUNTERS = 1 << 1,
    WITH_HIDDEN_COSTS = 1 << 2,
    WITH_ALL_NOTES = 1 << 3, /* arguments and results too, as events of their own */
    WITH_PAUSES = 1 << 4,    /* there are none in compensated times */
    WITH_THREAD_ENDS = 1 << 5,
    /* Every call that is left was entered, also after damage and at the start of a range. */
    WITH_OPEN_CALLS = 1 << 6,
    /* As WITH_VALUES, for a loop that shows few of them: each must go through decoder_unpack. */
    WITH_STORED_VALUES = 1 << 7,
    /* For excerpts that are read one after another: a call is entered and left only where it is. */
    ACROSS_EXCERPTS = 1 << 8,
};

/* Its pointers are valid until the next event. */
struct call_event {
    enum event_kind kind;
    enum call_end end;
    uint32_t run;
    uint32_t thread;
    uint64_t time_ns;
    uint64_t previous_ns; /* from a reader: the time of the thread's event before */
    /* The stack: call[-1] to call[-depth] are open around the event, the innermost first. */
    size_t depth;
    const struct open_call *call; /* *call is the one that is entered or left */
    uint64_t total_ns;            /* leaving: of this piece of the call */
    uint64_t self_ns;
    uint64_t id; /* suspending or abandoning */
    uint64_t amount;
    enum note_type note_type; /* may be one of a later release */
    struct cursor values;     /* the arguments, the result or the note */
};

enum block_section { FIRST_STACK, OPERATIONS, STEPS, OPERANDS, SITES, FIRST_SITES, BLOCK_SECTIONS };

struct block_buffers {
    bytes_t payload;
    bytes_t sections[BLOCK_SECTIONS];
    struct call_stack stored_stack;
    struct unpacked_fields arguments;
    struct unpacked_fields result;
};

/* `payload` is null if it is in the file. False if the block is malformed. */
bool block_read_sections(const struct trace *trace, ZSTD_DCtx *decompressor,
                         const struct block *block, const bytes_t *payload,
                         struct block_buffers *buffers);
void block_buffers_free(struct block_buffers *buffers);

enum decoder_use {
    BLOCKS_ALONE,    /* one decoder; with adjusted times, an open call gets only the block's part */
    BLOCKS_IN_TURN,  /* a decoder for each thread, and one block at a time */
    BLOCKS_TOGETHER, /* likewise, but each thread holds a block */
};

/* What one thread of ftr's decodes a pass with. */
struct decoder_set {
    const struct trace *trace;
    enum decoder_use use;
    unsigned options;
    ZSTD_DCtx *decompressor;
    uint64_t *debts; /* of compensation, by function */
    struct map decoders;
    struct block_buffers buffers;
};

struct call_decoder {
    struct call_stack stack;
    size_t next;
    size_t count;
    const uint16_t *operations;
    const uint8_t *steps;
    const uint16_t *sites; /* null unless they are being read, and the block has them */
    struct id_range functions;
    struct cursor operands;
    uint64_t end_ns;
    const struct decoder_set *set;
    const struct trace *trace;
    const struct run *run;
    struct calls_block block;
    struct block_buffers *buffers;
    size_t continuations_left;
    size_t next_group;
    bool malformed; /* the rest of the block was given up */
    bool has_ended; /* EVENT_THREAD_END has been given */
    /* What comes before the next operation, in this order. */
    bool has_gap;
    size_t calls_to_enter;
    bool has_waiting;
    struct call_event waiting; /* behind a pause */
    /* What the timing needs. */
    struct window window;
    bool gives_parts;
    uint64_t omitted_ns; /* what the stack's stalled_ns has that compensation did not take */
    bool off_cpu;        /* in a call that is hidden */
    bool is_cut;         /* by an end of the range */
    bool at_range_end;
    uint64_t step_done_ns; /* of the next step, by moving to the start of the range */
    size_t plain_end;      /* up to this operation, the timing hides and cuts nothing */
    struct compensator compensator;
};

ALWAYS_INLINE uint16_t decoder_site(const struct call_decoder *decoder, size_t operation)
{
    return unlikely(decoder->sites) ? decoder->sites[operation] : 0;
}

void decoder_set_init(struct decoder_set *set, const struct trace *trace, enum decoder_use use,
                      unsigned options);
void decoder_set_deinit(struct decoder_set *set);

/*
 * Starts on a block, and takes its payload. The decoder's stack then holds the calls that are open
 * at its start; after damage they count as inherited at that moment.
 */
struct call_decoder *decoder_start(struct decoder_set *set, const struct calls_block *block);
/* Call it when done with the block. The decoder may be gone after that. */
void decoder_finish(struct decoder_set *set, struct call_decoder *decoder);

/* False at the end of the block. The decoder's stack is as it is after the event. */
bool decoder_next(struct call_decoder *decoder, struct call_event *event);

/* The fields of values whose event had this `note_type`. They last until the next of that type. */
struct cursor decoder_unpack(const struct call_decoder *decoder, enum note_type type,
                             struct cursor values);

/* For a call that is still open at the end of the block: its times, as if it ended there. */
struct call_event decoder_open_part(const struct call_decoder *decoder, size_t depth);

/*
 * What plain entries and returns need of a decoder, for a loop to keep in registers. The decoder
 * itself is stale until this is put back.
 */
struct fast_decoder {
    struct call_decoder *decoder;
    struct stack_top top;
    size_t next;
    size_t count;
    const uint16_t *operations;
    const uint8_t *steps;
    struct id_range functions;
    const struct open_call *stack_limit;
    uint32_t run;
    uint32_t thread;
    bool compensates;
};

/* The profile's own loops push this many calls without a check. */
enum { MOST_UNCHECKED_CALLS = 512 };

/* A reader may have thousands of stacks. */
static inline size_t decoder_stack_room(const struct call_decoder *decoder)
{
    return decoder->set->options & WITH_OPEN_CALLS ? 1 : 2 * MOST_UNCHECKED_CALLS;
}

ALWAYS_INLINE struct fast_decoder fast_decoder_take(struct call_decoder *decoder)
{
    bool is_busy = decoder->has_gap || decoder->calls_to_enter || decoder->has_waiting;
    struct stack_top top = stack_top_take(&decoder->stack, decoder_stack_room(decoder));

    return (struct fast_decoder){decoder,
                                 top,
                                 decoder->next,
                                 is_busy ? 0 : MIN(decoder->plain_end, decoder->count),
                                 decoder->operations,
                                 decoder->steps,
                                 decoder->functions,
                                 top.first + decoder->stack.calls.capacity,
                                 decoder->block.block.run,
                                 decoder->block.thread,
                                 decoder->trace->timing.compensate};
}

ALWAYS_INLINE void fast_decoder_put_back(const struct fast_decoder *fast)
{
    fast->decoder->next = fast->next;
    stack_top_put_back(&fast->decoder->stack, &fast->top);
}

/* Moves on to the entry or return of `function` that is next. */
ALWAYS_INLINE void fast_decoder_step(struct fast_decoder *fast, uint32_t function, bool returns,
                                     struct call_event *event)
{
    struct call_decoder *decoder = fast->decoder;
    struct stack_top *top = &fast->top;
    uint8_t step_ns = fast->steps[fast->next++];

    if (unlikely(fast->compensates))
        top->stalled_ns += compensate_hook(
            &decoder->compensator, top->end == top->first ? NO_PAYER : top->end[-1].function,
            decoder->trace->functions.items[function].kind, returns, step_ns);
    event->kind = returns ? EVENT_LEAVE : EVENT_ENTER;
    event->run = fast->run;
    event->thread = fast->thread;
    event->time_ns = top->now_ns += step_ns;
    event->values.left = 0;
}

/* Takes the next event only if it is a plain entry or return. `latest_ns` may be null. */
ALWAYS_INLINE bool fast_decoder_try(struct fast_decoder *fast, const uint64_t *latest_ns,
                                    struct call_event *event)
{
    struct stack_top *top = &fast->top;
    uint32_t operation;

    if (unlikely(fast->next >= fast->count || fast->steps[fast->next] == STEP_ESCAPE ||
                 (latest_ns && top->now_ns + fast->steps[fast->next] > *latest_ns)))
        return false;
    operation = fast->operations[fast->next];
    if (operation == CALL_RETURNED && likely(top->end != top->first)) {
        fast_decoder_step(fast, top->end[-1].function, true, event);
        event->end = CALL_RETURNED;
        event->call = stack_top_pop(top, &event->total_ns);
        event->self_ns = event->total_ns - event->call->children_ns;
    } else if (likely(operation - OP_ENTER < fast->functions.count &&
                      top->end != fast->stack_limit)) {
        uint32_t function = fast->functions.first + operation - OP_ENTER;

        fast_decoder_step(fast, function, false, event);
        event->call = stack_top_push(top, function, CALL_ENTERED);
        top->end[-1].site = decoder_site(fast->decoder, fast->next - 1);
    } else {
        return false;
    }
    event->depth = event->call - top->first;
    return true;
}

/* As decoder_next. The decoder is up to date once this has returned false. */
ALWAYS_INLINE bool fast_decoder_next(struct fast_decoder *fast, struct call_event *event)
{
    struct call_event rare;
    bool found;

    if (likely(fast_decoder_try(fast, NULL, event)))
        return true;
    fast_decoder_put_back(fast);
    /* Through a copy, so that the caller's event can stay in registers. */
    found = decoder_next(fast->decoder, &rare);
    *event = rare;
    *fast = fast_decoder_take(fast->decoder);
    return found;
}

#endif
