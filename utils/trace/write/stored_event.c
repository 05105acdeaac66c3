#include "utils/trace/write/stored_event.h"

void encoder_put_event(struct call_encoder *encoder, const struct stored_event *event)
{
    uint64_t ns = event->time_ns;

    switch (event->operation) {
    case OP_ENTER:
        encoder_enter(encoder, ns, event->function);
        break;
    case OP_RESUME:
        encoder_resume(encoder, ns, event->function, event->id, event->amount);
        break;
    case OP_INHERIT:
        encoder_inherit(encoder, ns, event->function);
        break;
    case CALL_SUSPENDED:
        encoder_suspend(encoder, ns, event->id);
        break;
    case OP_ABANDON:
        encoder_abandon(encoder, ns, event->id, event->amount);
        break;
    case OP_STALL:
        encoder_stall(encoder, ns, event->amount);
        break;
    case OP_PAUSE:
        encoder_pause(encoder, ns, event->amount);
        break;
    case OP_GAP:
        encoder_gap(encoder, ns, event->amount);
        break;
    case OP_NOTE:
        encoder_note(encoder, ns, event->id, event->note.next, event->note.left);
        break;
    default:
        encoder_leave(encoder, ns, event->operation);
    }
    if (event->site)
        encoder_set_site(encoder, event->site);
}

void stored_event_read(struct stored_event *event, struct cursor *operands)
{
    uint32_t operation = event->operation;

    if (operation == OP_ENTER_WIDE || operation == OP_RESUME || operation == OP_INHERIT)
        event->function = cursor_varint(operands);
    if (operation == CALL_SUSPENDED || operation == OP_RESUME || operation == OP_ABANDON ||
        operation == OP_NOTE)
        event->id = cursor_varint(operands);
    if (operation == OP_NOTE)
        event->note = cursor_sized(operands);
    else if (operation == OP_ENTER_WIDE)
        event->operation = OP_ENTER;
    else if (operation != CALL_SUSPENDED && operation != OP_INHERIT)
        event->amount = cursor_varint(operands);
}

static void put_one_by_one(struct call_encoder *encoder, const struct encoded_calls *calls)
{
    struct call_encoder source = {.operations = (uint16_t *)calls->operations,
                                  .steps = (uint8_t *)calls->steps,
                                  .sites = (uint16_t *)calls->sites,
                                  .count = calls->count};
    struct pending_events events = {&source, 0, encoder->stack.now_ns, calls->operands};

    for (struct stored_event event; pending_events_next(&events, &event);)
        encoder_put_event(encoder, &event);
}

void encoder_finish_calls(struct call_encoder *encoder, const struct encoded_calls *calls)
{
    size_t count = encoder->count + calls->count;

    if (count >= MIN(encoder->capacity, encoder->most_events) ||
        encoder->operands.count + calls->operands.left > encoder_most_operands(encoder)) {
        put_one_by_one(encoder, calls);
        return;
    }
    memcpy(encoder->operations + encoder->count, calls->operations,
           calls->count * sizeof *calls->operations);
    memcpy(encoder->steps + encoder->count, calls->steps, calls->count);
    memcpy(encoder->sites + encoder->count, calls->sites, calls->count * sizeof *calls->sites);
    if (calls->operands.left)
        bytes_put(&encoder->operands, calls->operands.next, calls->operands.left);
    encoder->count = count;
    encoder->stack.now_ns = calls->end_ns;
    if (--encoder->stack.calls.count)
        array_last(&encoder->stack.calls)->children_ns += calls->total_ns;
}
