/*
 * The call builder: turns a block into the events that every view consumes. Calls nest properly in
 * what it gives, whatever the block holds, and a thread's last block ends all that are open.
 */
#ifndef FTR_UTILS_TRACE_DECODER_H
#define FTR_UTILS_TRACE_DECODER_H

#include "utils/trace/call_stack.h"
#include "utils/trace/trace.h"

enum event_kind {
    EVENT_ENTER,
    EVENT_LEAVE,
    EVENT_STALL,   /* `amount` ns spent waiting for the recorder, until now */
    EVENT_GAP,     /* `amount` records lost, until now; 0 if there is no telling */
    EVENT_ABANDON, /* the suspended call `id`, of `amount` pieces, will not go on */
};

/* The time is the stack's now_ns, and the stack is as it is after the event. */
struct call_event {
    enum event_kind kind;
    enum call_end end;
    const struct open_call *call; /* entering or leaving; its function is numbered in the trace */
    uint64_t total_ns;            /* leaving: of this piece of the call */
    uint64_t self_ns;
    uint64_t id; /* suspending or abandoning */
    uint64_t amount;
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
    bool is_last;
    bool malformed; /* the rest of the block was given up */
    bytes_t payload;
    bytes_t sections[4];
};

/*
 * Starts on a block; the stack then holds the calls open at its start. After damage they count as
 * inherited at that moment. A decoder is reused from block to block, and starts as all zero.
 */
void decoder_load(struct call_decoder *decoder, ZSTD_DCtx *decompressor, const struct trace *trace,
                  const struct calls_block *calls);
void decoder_deinit(struct call_decoder *decoder);

bool decoder_next_slowly(struct call_decoder *decoder, struct call_event *event);

ALWAYS_INLINE void decoder_leave(struct call_decoder *decoder, enum call_end end,
                                 struct call_event *event)
{
    event->kind = EVENT_LEAVE;
    event->end = end;
    event->call = call_stack_pop(&decoder->stack, &event->total_ns);
    event->self_ns = event->total_ns - event->call->children_ns;
}

/* False at the end of the block. */
ALWAYS_INLINE bool decoder_next(struct call_decoder *decoder, struct call_event *event)
{
    struct call_event rare;
    size_t next = decoder->next;

    if (likely(next < decoder->count && decoder->steps[next] != STEP_ESCAPE)) {
        uint32_t operation = decoder->operations[next], step_ns = decoder->steps[next];
        size_t depth = decoder->stack.calls.count;

        if (operation == CALL_RETURNED && likely(depth)) {
            decoder->next++;
            decoder->stack.now_ns += step_ns;
            decoder_leave(decoder, CALL_RETURNED, event);
            return true;
        }
        if (likely(operation - OP_ENTER < decoder->functions.count && depth < MAX_DEPTH)) {
            decoder->next++;
            decoder->stack.now_ns += step_ns;
            event->kind = EVENT_ENTER;
            event->call = call_stack_push(
                &decoder->stack, decoder->functions.first + operation - OP_ENTER, CALL_ENTERED);
            return true;
        }
    }
    /* Through a copy, so that the caller's event can stay in registers. */
    if (!decoder_next_slowly(decoder, &rare))
        return false;
    *event = rare;
    return true;
}

#endif
