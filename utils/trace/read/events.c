/* Makes the events that were asked for out of a block's operations. */
#include "utils/trace/read/operations.h"

static bool is_wanted(unsigned options, enum note_type type)
{
    return type == NOTE_MARK || options & WITH_ALL_NOTES ||
           (type == NOTE_COUNTERS && options & WITH_COUNTERS) ||
           (type == NOTE_HIDDEN_COST && options & WITH_HIDDEN_COSTS);
}

struct stored_values {
    enum note_type type;
    struct cursor bytes;
};

/* Values are stored as a note just before their entry or exit. */
static bool take_operations(struct call_decoder *decoder, struct call_event *event)
{
    unsigned options = decoder->set->options;
    struct stored_values arguments = {0}, result = {0};

    while (has_operation(decoder)) {
        /* A continuation has taken the place of the block that they point into. */
        if (!decoder->next)
            arguments = result = (struct stored_values){0};
        if (!take_operation(decoder, event))
            continue;
        if (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE) {
            event->note_type = (event->kind == EVENT_ENTER ? arguments : result).type;
            event->values = (event->kind == EVENT_ENTER ? arguments : result).bytes;
        }
        if (event->kind != EVENT_NOTE || is_wanted(options, event->note_type))
            return true;
        if (options & (WITH_VALUES | WITH_STORED_VALUES)) {
            if (event->note_type == NOTE_ARGUMENTS || event->note_type == NOTE_PACKED_ARGUMENTS)
                arguments = (struct stored_values){event->note_type, event->values};
            else if (event->note_type == NOTE_RESULT || event->note_type == NOTE_PACKED_RESULT)
                result = (struct stored_values){event->note_type, event->values};
        }
        event->values = (struct cursor){0};
    }
    *event = (struct call_event){0};
    return false;
}

/* After the last operation: the calls that end with the block, and then perhaps the thread. */
static bool end_block(struct call_decoder *decoder, struct call_event *event)
{
    if (!decoder->at_range_end && decoder->stack.now_ns != decoder->end_ns)
        decoder->malformed = true;
    if (decoder->set->options & ACROSS_EXCERPTS)
        return false;
    if ((decoder->at_range_end || decoder->block.is_last || decoder->malformed) &&
        leave_call(decoder, decoder->at_range_end ? CALL_CONTINUES : CALL_UNFINISHED, event))
        return true;
    if (!decoder->block.is_last || decoder->has_ended ||
        !(decoder->set->options & WITH_THREAD_ENDS))
        return false;
    event->kind = EVENT_THREAD_END;
    return decoder->has_ended = true;
}

/* A pause shows only in the stack's clock, so it is known once the event after it is. */
static bool decode(struct call_decoder *decoder, struct call_event *event)
{
    const struct call_stack *stack = &decoder->stack;
    uint64_t stalled_before_ns = stack->stalled_ns, stall_ns, pause_ns;
    bool found = take_operations(decoder, event) || end_block(decoder, event);

    find_plain_stretch(decoder);
    event->time_ns = stack->now_ns;
    event->depth = stack->calls.count - (found && event->kind == EVENT_ENTER);
    stall_ns = event->kind == EVENT_STALL ? event->amount : 0;
    pause_ns = stack->stalled_ns - stalled_before_ns - stall_ns;
    if (!pause_ns || !(decoder->set->options & WITH_PAUSES))
        return found;
    decoder->has_waiting = found;
    decoder->waiting = *event;
    *event = (struct call_event){.kind = EVENT_PAUSE,
                                 .time_ns = event->time_ns - stall_ns,
                                 .depth = event->depth + (event->kind == EVENT_LEAVE),
                                 .amount = pause_ns};
    return true;
}

bool decoder_next(struct call_decoder *decoder, struct call_event *event)
{
    struct call_stack *stack = &decoder->stack;
    bool found = true;

    *event = (struct call_event){.kind = EVENT_ENTER, .time_ns = stack->now_ns};
    if (decoder->has_gap) {
        event->kind = EVENT_GAP;
        decoder->has_gap = false;
    } else if (decoder->calls_to_enter) {
        event->depth = stack->calls.count - decoder->calls_to_enter--;
    } else if (decoder->has_waiting) {
        *event = decoder->waiting;
        decoder->has_waiting = false;
    } else {
        found = decode(decoder, event);
    }
    /* Now, or the next fast_decoder_take would move the stack that the event points into. */
    array_reserve(&stack->calls, stack->calls.count + decoder_stack_room(decoder));
    event->call = stack->calls.items + event->depth;
    event->run = decoder->block.block.run;
    event->thread = decoder->block.thread;
    return found;
}
