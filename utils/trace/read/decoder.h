/*
 * The call builder: turns a block into the events that every view consumes. Calls nest properly in
 * what it gives, whatever the block holds, and a thread's last block ends all that are open.
 */
#ifndef FTR_UTILS_TRACE_READ_DECODER_H
#define FTR_UTILS_TRACE_READ_DECODER_H

#include "utils/trace/call_stack.h"
#include "utils/trace/compensation.h"
#include "utils/trace/packed_fields.h"
#include "utils/trace/read/trace.h"

enum event_kind {
    EVENT_ENTER,
    EVENT_LEAVE,
    EVENT_STALL,   /* `amount` ns spent waiting for the recorder, until now */
    EVENT_GAP,     /* `amount` records lost, until now; 0 if there is no telling */
    EVENT_ABANDON, /* the suspended call `id`, of `amount` pieces, will not go on */
    EVENT_NOTE,
};

struct call_event {
    enum event_kind kind;
    enum call_end end;
    uint64_t time_ns;
    bool is_outermost;            /* entering or leaving */
    const struct open_call *call; /* entering or leaving; its function is numbered in the trace */
    uint64_t total_ns;            /* leaving: of this piece of the call */
    uint64_t self_ns;
    uint64_t id; /* suspending or abandoning */
    uint64_t amount;
    enum note_type note_type; /* may be one of a later release */
    struct cursor note;       /* valid until the next note of its type, or block */
};

struct call_decoder {
    struct call_stack stack;
    size_t next;
    size_t count;
    const uint16_t *operations;
    const uint8_t *steps;
    struct id_range functions;
    struct cursor operands;
    uint64_t end_ns;
    const struct block *continuations; /* those that are still to be loaded */
    size_t continuations_left;
    ZSTD_DCtx *decompressor;
    bool is_last;
    bool malformed; /* the rest of the block was given up */
    /* What the lens needs. */
    const struct trace *trace;
    const struct run *run;
    /* Set by the reader: the open calls get only this block's part of their time, through a lens.
     */
    bool gives_parts;
    uint64_t *own_debts; /* likewise, in place of the trace's */
    uint64_t omitted_ns; /* what the stack's stalled_ns has that compensation did not take */
    bool has_thread;     /* the stack is as the thread's block before left it */
    bool off_cpu;        /* in a call that is hidden */
    bool is_cut;         /* by an end of the range */
    bool at_range_end;
    uint64_t step_done_ns; /* of the next step, by moving to the start of the range */
    size_t plain_end;      /* up to this operation, the lens hides and cuts nothing */
    struct compensator compensator;
    struct call_stack stored_stack;
    bytes_t payload;
    bytes_t sections[4];
    bool skips_values; /* set by a reader that has no use for them, so that they stay packed */
    struct unpacked_fields arguments;
    struct unpacked_fields result;
};

/*
 * Starts on a block; the stack then holds the calls open at its start. After damage they count as
 * inherited at that moment. A decoder is reused from block to block, and starts as all zero.
 * It keeps the decompressor for the continuations, which it loads as it comes to them.
 * With an active lens it must be given one thread's blocks only, in order, unless it `gives_parts`.
 */
void decoder_load(struct call_decoder *decoder, ZSTD_DCtx *decompressor, const struct trace *trace,
                  const struct calls_block *calls);
void decoder_deinit(struct call_decoder *decoder);

/* For a call that is still open at the end of the block: its times, as if it ended there. */
struct call_event decoder_open_part(const struct call_decoder *decoder, size_t depth);

/* False at the end of the block. The decoder's stack is as it is after the event. */
bool decoder_next(struct call_decoder *decoder, struct call_event *event);

/* The same for a hot loop, which keeps this in registers. The decoder is stale until the end. */
struct call_reader {
    struct call_decoder *decoder;
    struct stack_top top;
    size_t next;
    size_t count;
    const uint16_t *operations;
    const uint8_t *steps;
    struct id_range functions;
    bool compensates;
};

ALWAYS_INLINE struct call_reader reader_begin(struct call_decoder *decoder)
{
    return (struct call_reader){decoder,
                                stack_top_take(&decoder->stack, decoder->count - decoder->next),
                                decoder->next,
                                MIN(decoder->plain_end, decoder->count),
                                decoder->operations,
                                decoder->steps,
                                decoder->functions,
                                decoder->trace->lens.compensate};
}

/* The number of open calls, after the last event. */
ALWAYS_INLINE size_t reader_depth(const struct call_reader *reader)
{
    return reader->top.end - reader->top.first;
}

/* Moves on to the entry or return of `function` that is next. Returns its time. */
ALWAYS_INLINE uint64_t reader_step(struct call_reader *reader, uint32_t function, bool returns)
{
    struct call_decoder *decoder = reader->decoder;
    struct stack_top *top = &reader->top;
    uint8_t step_ns = reader->steps[reader->next++];

    if (unlikely(reader->compensates))
        top->stalled_ns += compensate_hook(
            &decoder->compensator, top->end == top->first ? NO_PAYER : top->end[-1].function,
            decoder->trace->functions.items[function].kind, returns, step_ns);
    return top->now_ns += step_ns;
}

ALWAYS_INLINE bool reader_next(struct call_reader *reader, struct call_event *event)
{
    struct stack_top *top = &reader->top;
    struct call_event rare;
    bool found;

    if (likely(reader->next < reader->count && reader->steps[reader->next] != STEP_ESCAPE)) {
        uint32_t operation = reader->operations[reader->next];

        if (operation == CALL_RETURNED && likely(top->end != top->first)) {
            event->time_ns = reader_step(reader, top->end[-1].function, true);
            event->kind = EVENT_LEAVE;
            event->end = CALL_RETURNED;
            event->call = stack_top_pop(top, &event->total_ns);
            event->self_ns = event->total_ns - event->call->children_ns;
            event->is_outermost = top->end == top->first;
            return true;
        }
        if (likely(operation - OP_ENTER < reader->functions.count)) {
            uint32_t function = reader->functions.first + operation - OP_ENTER;

            event->time_ns = reader_step(reader, function, false);
            event->kind = EVENT_ENTER;
            event->is_outermost = top->end == top->first;
            event->call = stack_top_push(top, function, CALL_ENTERED);
            return true;
        }
    }
    reader->decoder->next = reader->next;
    stack_top_put_back(&reader->decoder->stack, top);
    /* Through a copy, so that the caller's event can stay in registers. */
    found = decoder_next(reader->decoder, &rare);
    *event = rare;
    *reader = reader_begin(reader->decoder);
    return found;
}

#endif
