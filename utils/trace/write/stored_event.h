/* One operation of a block with its operands, for code that passes a thread's events on. */
#ifndef FTR_UTILS_TRACE_WRITE_STORED_EVENT_H
#define FTR_UTILS_TRACE_WRITE_STORED_EVENT_H

#include "utils/trace/write/encoder.h"

struct stored_event {
    uint16_t operation; /* an enum call_end or enum operation; every plain entry is OP_ENTER */
    uint16_t site;
    uint32_t function;
    uint64_t time_ns;
    uint64_t id;     /* of a coroutine's call, or the type of a note */
    uint64_t amount; /* pieces, a duration, or lost records */
    struct cursor note;
};

static inline bool operation_enters(uint32_t operation)
{
    return operation == OP_ENTER || operation == OP_RESUME || operation == OP_INHERIT;
}

static inline bool operation_leaves(uint32_t operation)
{
    return operation <= CALL_SUSPENDED;
}

void encoder_put_event(struct call_encoder *encoder, const struct stored_event *event);

/* The events after an entry, up to the return of that call or of a later one at its depth. */
struct encoded_calls {
    const uint16_t *operations; /* with no stall or pause */
    const uint8_t *steps;
    const uint16_t *sites;
    size_t count;
    struct cursor operands;
    uint64_t end_ns;
    uint64_t total_ns; /* of the calls at that depth */
};

/*
 * Call it just after that entry. The blocks come out as if the events were put one by one, but
 * `calls` may not count them.
 */
void encoder_finish_calls(struct call_encoder *encoder, const struct encoded_calls *calls);

/* Reads back what an encoder has not yet written. */
struct pending_events {
    const struct call_encoder *encoder;
    size_t next;
    uint64_t now_ns;
    struct cursor operands;
};

/* Fills in an event that is not a plain entry or return. */
void stored_event_read(struct stored_event *event, struct cursor *operands);

static inline struct pending_events pending_events_of(const struct call_encoder *encoder)
{
    return (struct pending_events){encoder, 0, encoder->header.begin_ns,
                                   cursor_over(encoder->operands.items, encoder->operands.count)};
}

ALWAYS_INLINE bool pending_events_next(struct pending_events *pending, struct stored_event *event)
{
    uint32_t operation;
    uint8_t step_ns;

    if (pending->next == pending->encoder->count)
        return false;
    step_ns = pending->encoder->steps[pending->next];
    operation = pending->encoder->operations[pending->next++];
    pending->now_ns +=
        unlikely(step_ns == STEP_ESCAPE) ? cursor_varint(&pending->operands) : step_ns;
    *event = (struct stored_event){.operation = MIN(operation, OP_ENTER),
                                   .site = pending->encoder->sites[pending->next - 1],
                                   .function = operation - OP_ENTER,
                                   .time_ns = pending->now_ns};
    if (unlikely(operation < OP_ENTER && operation >= CALL_SUSPENDED)) {
        /* Through a copy, so that the caller's event can stay in registers. */
        struct stored_event rare = *event;

        stored_event_read(&rare, &pending->operands);
        *event = rare;
    }
    return true;
}

#endif
