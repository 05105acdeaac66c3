#include "utils/trace/read/operations.h"

static bool is_uncharged(uint32_t operation)
{
    return operation == OP_STALL || operation == OP_PAUSE;
}

static bool omits_step(const struct call_decoder *decoder)
{
    return decoder->off_cpu && decoder->trace->timing.omit_off_cpu;
}

static void omit(struct call_decoder *decoder, uint64_t ns)
{
    decoder->stack.stalled_ns += ns;
    decoder->omitted_ns += ns;
}

static bool enter(struct call_decoder *decoder, uint64_t function, enum call_origin origin,
                  struct call_event *event)
{
    uint64_t id = origin == CALL_RESUMED ? cursor_varint(&decoder->operands) : 0;
    uint64_t piece = origin == CALL_RESUMED ? cursor_varint(&decoder->operands) : 0;
    struct open_call *call;

    if (decoder->operands.failed || function >= function_limit(decoder))
        return false;
    call = call_stack_push(&decoder->stack, function_in_trace(decoder, function), origin);
    call->site = decoder_site(decoder, decoder->next - 1);
    call->id = id;
    call->piece = piece;
    event->kind = EVENT_ENTER;
    return true;
}

bool leave_call(struct call_decoder *decoder, enum call_end end, struct call_event *event)
{
    if (end == CALL_SUSPENDED)
        event->id = cursor_varint(&decoder->operands);
    if (decoder->operands.failed || !decoder->stack.calls.count)
        return false;
    event->kind = EVENT_LEAVE;
    event->end = end;
    event->call = call_stack_pop(&decoder->stack, &event->total_ns);
    event->self_ns = event->total_ns - event->call->children_ns;
    return true;
}

static bool is_packed(enum note_type type)
{
    return type == NOTE_PACKED_ARGUMENTS || type == NOTE_PACKED_RESULT;
}

struct cursor decoder_unpack(const struct call_decoder *decoder, enum note_type type,
                             struct cursor values)
{
    const struct run *run = decoder->run;
    struct block_buffers *buffers = decoder->buffers;
    uint64_t id;
    size_t up_to;
    bool is_known;

    if (!values.left || !is_packed(type))
        return values;
    id = cursor_varint(&values);
    up_to = array_count_up_to(&run->patterns, id, id);
    is_known = up_to && run->patterns.items[up_to - 1].id == id;
    return unpack_fields(type == NOTE_PACKED_RESULT ? &buffers->result : &buffers->arguments,
                         is_known ? &run->patterns.items[up_to - 1] : NULL,
                         is_known ? run->patterns.count - up_to + 1 : 0, values);
}

static void unpack_note(struct call_decoder *decoder, struct call_event *event)
{
    event->values = decoder_unpack(decoder, event->note_type, event->values);
    event->note_type = event->note_type == NOTE_PACKED_RESULT ? NOTE_RESULT : NOTE_ARGUMENTS;
}

/* False if the operation is malformed. */
static bool perform(struct call_decoder *decoder, uint32_t operation, uint64_t step_ns,
                    struct call_event *event)
{
    struct cursor *operands = &decoder->operands;

    if (operation >= OP_ENTER)
        return enter(decoder, operation - OP_ENTER, CALL_ENTERED, event);
    if (operation <= CALL_SUSPENDED)
        return leave_call(decoder, operation, event);
    switch (operation) {
    case OP_ENTER_WIDE:
        return enter(decoder, cursor_varint(operands), CALL_ENTERED, event);
    case OP_RESUME:
        return enter(decoder, cursor_varint(operands), CALL_RESUMED, event);
    case OP_INHERIT:
        return enter(decoder, cursor_varint(operands), CALL_INHERITED, event);
    case OP_ABANDON:
        event->kind = EVENT_ABANDON;
        event->id = cursor_varint(operands);
        event->amount = cursor_varint(operands);
        return !operands->failed;
    case OP_STALL:
    case OP_PAUSE:
        event->kind = EVENT_STALL;
        event->amount = cursor_varint(operands);
        if (operands->failed || event->amount > step_ns + decoder->step_done_ns)
            return false;
        event->amount = MIN(event->amount, step_ns);
        if (!omits_step(decoder))
            omit(decoder, event->amount);
        return true;
    case OP_GAP:
        event->kind = EVENT_GAP;
        event->amount = cursor_varint(operands);
        return !operands->failed;
    case OP_NOTE:
        event->kind = EVENT_NOTE;
        event->note_type = cursor_varint(operands);
        event->values = cursor_sized(operands);
        if (decoder->set->options & (WITH_VALUES | WITH_ALL_NOTES) && is_packed(event->note_type))
            unpack_note(decoder, event);
        return !operands->failed;
    default:
        return false;
    }
}

/* The kind of the function that an operation enters or returns from by a hook, if any. */
static uint64_t kind_concerned(const struct call_decoder *decoder, uint32_t operation)
{
    struct cursor operands = decoder->operands;
    uint64_t function =
        operation == OP_ENTER_WIDE ? cursor_varint(&operands) : operation - OP_ENTER;

    if (operation == CALL_RETURNED && decoder->stack.calls.count && !decoder->off_cpu)
        return kind_of(decoder, array_last(&decoder->stack.calls)->function);
    if ((operation == OP_ENTER_WIDE || operation >= OP_ENTER) &&
        function < decoder->functions.count)
        return kind_of(decoder, decoder->functions.first + function);
    return FUNCTION_OTHER;
}

static uint64_t hidden_cost_ns(const struct call_decoder *decoder)
{
    struct cursor operands = decoder->operands, note;

    if (cursor_varint(&operands) != NOTE_HIDDEN_COST)
        return 0;
    note = cursor_sized(&operands);
    return cursor_varint(&note);
}

static void compensate(struct call_decoder *decoder, uint32_t operation, uint64_t step_ns)
{
    struct call_stack *stack = &decoder->stack;

    /* Its step has no hook of its own, and the last one's cost is left for the next. */
    if (is_uncharged(operation))
        return;
    if (operation == OP_NOTE) {
        uint64_t hidden_ns = hidden_cost_ns(decoder);

        hidden_ns = MIN(hidden_ns, step_ns);
        stack->stalled_ns += hidden_ns;
        step_ns -= hidden_ns;
    }
    stack->stalled_ns += compensate_hook(
        &decoder->compensator, stack->calls.count ? array_last(&stack->calls)->function : NO_PAYER,
        kind_concerned(decoder, operation), operation == CALL_RETURNED, step_ns);
}

/* Takes the operation, if it is one that no view is given. */
static bool is_hidden(struct call_decoder *decoder, uint32_t operation)
{
    if (decoder->off_cpu && operation <= CALL_UNFINISHED) {
        decoder->off_cpu = false;
        return true;
    }
    if (!decoder->trace->timing.hide_off_cpu || operation == CALL_RETURNED ||
        !is_off_cpu(kind_concerned(decoder, operation)))
        return false;
    if (operation == OP_ENTER_WIDE)
        cursor_varint(&decoder->operands);
    return decoder->off_cpu = true;
}

static bool stop(struct call_decoder *decoder, bool *reason)
{
    *reason = true;
    decoder->count = decoder->next;
    return false;
}

bool take_operation(struct call_decoder *decoder, struct call_event *event)
{
    uint64_t step_ns = next_step_ns(decoder, &decoder->operands) - decoder->step_done_ns;
    uint32_t operation = decoder->operations[decoder->next++];
    struct call_stack *stack = &decoder->stack;
    bool shown;

    if (step_ns >= MAX_TIME_NS || stack->now_ns + step_ns > decoder->end_ns)
        return stop(decoder, &decoder->malformed);
    if (stack->now_ns + step_ns > decoder->window.to_ns) {
        uint64_t rest_ns = decoder->window.to_ns - stack->now_ns;

        if (omits_step(decoder))
            omit(decoder, rest_ns);
        else if (is_uncharged(operation))
            omit(decoder, MIN(cursor_varint(&decoder->operands), rest_ns));
        stack->now_ns = decoder->window.to_ns;
        return stop(decoder, &decoder->at_range_end);
    }
    if (omits_step(decoder))
        omit(decoder, step_ns);
    else if (decoder->trace->timing.compensate)
        compensate(decoder, operation, step_ns);
    stack->now_ns += step_ns;
    shown = !is_hidden(decoder, operation);
    if (shown && !perform(decoder, operation, step_ns, event))
        return stop(decoder, &decoder->malformed);
    decoder->step_done_ns = 0;
    return shown && operation != OP_PAUSE;
}

void find_plain_stretch(struct call_decoder *decoder)
{
    size_t end = decoder->next;

    if (decoder->is_cut || decoder->off_cpu) {
        end = 0;
    } else if (!decoder->trace->timing.hide_off_cpu) {
        end = decoder->count;
    } else if (end < decoder->plain_end) {
        return;
    } else if (decoder->functions.count) {
        const struct function_entry *functions =
            decoder->trace->functions.items + decoder->functions.first;

        for (; end < decoder->count; end++) {
            uint32_t function = decoder->operations[end] - OP_ENTER;

            /* Without a branch on whether it is an entry, which could not be predicted. */
            if ((function < decoder->functions.count) &
                is_off_cpu(functions[function < decoder->functions.count ? function : 0].kind))
                break;
        }
    }
    decoder->plain_end = end;
}
