#include "utils/trace/decoder.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "operations are used as they are stored");

enum { FIRST_STACK, OPERATIONS, STEPS, OPERANDS };

static bool read_sections(struct call_decoder *decoder, ZSTD_DCtx *decompressor)
{
    static const size_t limits[] = {MAX_BLOCK_SIZE, sizeof(uint16_t) * MAX_BLOCK_EVENTS,
                                    MAX_BLOCK_EVENTS, MAX_BLOCK_SIZE};
    struct cursor payload = cursor_over(decoder->payload.items, decoder->payload.count);

    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (!section_read(&payload, decompressor, limits[i], &decoder->sections[i]))
            return false;
    return decoder->sections[OPERATIONS].count == sizeof(uint16_t) * decoder->sections[STEPS].count;
}

static struct cursor section_cursor(const struct call_decoder *decoder, int section)
{
    return cursor_over(decoder->sections[section].items, decoder->sections[section].count);
}

static uint32_t function_limit(const struct call_decoder *decoder)
{
    return decoder->may_lack_functions ? UINT32_MAX : decoder->functions.count;
}

static uint32_t function_in_trace(const struct call_decoder *decoder, uint32_t function)
{
    return decoder->functions.first + MIN(function, decoder->functions.count - 1);
}

static bool read_block(struct call_decoder *decoder, ZSTD_DCtx *decompressor,
                       const struct trace *trace, const struct block *block)
{
    decoder->functions = trace->runs.items[block->run].functions;
    decoder->may_lack_functions = trace->runs.items[block->run].may_lack_functions;
    return block_read_payload(trace->descriptor, block->offset, &block->header,
                              &decoder->payload) &&
           read_sections(decoder, decompressor) &&
           call_stack_read(&decoder->stack, section_cursor(decoder, FIRST_STACK),
                           block->header.begin_ns, function_limit(decoder));
}

/* The calls that were open at a restart stay inherited from then, in every block that has them. */
static void inherit_survivors(struct call_stack *stack, const struct call_stack *restart)
{
    const struct open_call *then = restart->calls.items;
    size_t kept = 0;

    for (; kept < MIN(stack->calls.count, restart->calls.count); kept++) {
        struct open_call *call = &stack->calls.items[kept];

        if (call->start_ns != then[kept].start_ns || call->function != then[kept].function)
            break;
        call->origin = CALL_INHERITED;
        call->start_ns = restart->now_ns;
        call->stalled_before_ns -= then[kept].stalled_before_ns;
        call->children_ns -= then[kept].children_ns;
    }
    /* A child that has ended since then brought its earlier time with it. */
    if (kept && kept < restart->calls.count)
        stack->calls.items[kept - 1].children_ns -=
            restart->now_ns - then[kept].start_ns + then[kept].stalled_before_ns;
}

void decoder_load(struct call_decoder *decoder, ZSTD_DCtx *decompressor, const struct trace *trace,
                  const struct calls_block *calls)
{
    const struct block *block = &calls->block;
    struct call_stack *stack = &decoder->stack;

    decoder->end_ns = block->header.end_ns;
    decoder->is_last = calls->is_last;
    decoder->next = decoder->count = 0;
    decoder->malformed = !read_block(decoder, decompressor, trace, block);
    if (decoder->malformed) {
        stack->calls.count = 0;
        stack->now_ns = block->header.begin_ns;
        return;
    }
    if (calls->restart && !calls->follows_damage) {
        struct call_decoder restart = {0};

        if (read_block(&restart, decompressor, trace, calls->restart))
            inherit_survivors(stack, &restart.stack);
        decoder_deinit(&restart);
    }
    array_for_each(call, &stack->calls) {
        call->function = function_in_trace(decoder, call->function);
        if (calls->follows_damage)
            *call = (struct open_call){
                .start_ns = stack->now_ns, .function = call->function, .origin = CALL_INHERITED};
    }
    decoder->count = decoder->sections[STEPS].count;
    decoder->operations = (const uint16_t *)decoder->sections[OPERATIONS].items;
    decoder->steps = decoder->sections[STEPS].items;
    decoder->operands = section_cursor(decoder, OPERANDS);
}

void decoder_deinit(struct call_decoder *decoder)
{
    array_free(&decoder->stack.calls);
    array_free(&decoder->payload);
    for (size_t i = 0; i < COUNT_OF(decoder->sections); i++)
        array_free(&decoder->sections[i]);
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
    call->id = id;
    call->piece = piece;
    event->kind = EVENT_ENTER;
    event->call = call;
    event->is_outermost = decoder->stack.calls.count == 1;
    return true;
}

static bool leave(struct call_decoder *decoder, enum call_end end, struct call_event *event)
{
    if (end == CALL_SUSPENDED)
        event->id = cursor_varint(&decoder->operands);
    if (decoder->operands.failed || !decoder->stack.calls.count)
        return false;
    event->kind = EVENT_LEAVE;
    event->end = end;
    event->call = call_stack_pop(&decoder->stack, &event->total_ns);
    event->self_ns = event->total_ns - event->call->children_ns;
    event->is_outermost = decoder->stack.calls.count == 0;
    return true;
}

/* False if the operation is malformed. */
static bool perform(struct call_decoder *decoder, uint32_t operation, uint64_t step_ns,
                    struct call_event *event)
{
    struct cursor *operands = &decoder->operands;

    if (operation >= OP_ENTER)
        return enter(decoder, operation - OP_ENTER, CALL_ENTERED, event);
    if (operation <= CALL_SUSPENDED)
        return leave(decoder, operation, event);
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
        event->kind = EVENT_STALL;
        event->amount = cursor_varint(operands);
        if (operands->failed || event->amount > step_ns)
            return false;
        decoder->stack.stalled_ns += event->amount;
        return true;
    case OP_GAP:
        event->kind = EVENT_GAP;
        event->amount = cursor_varint(operands);
        return !operands->failed;
    default:
        return false;
    }
}

bool decoder_next(struct call_decoder *decoder, struct call_event *event)
{
    struct call_stack *stack = &decoder->stack;

    *event = (struct call_event){.time_ns = stack->now_ns};
    while (decoder->next < decoder->count) {
        uint32_t operation = decoder->operations[decoder->next];
        uint64_t step_ns = decoder->steps[decoder->next++];

        if (step_ns == STEP_ESCAPE)
            step_ns = cursor_varint(&decoder->operands);
        if (step_ns < MAX_TIME_NS && stack->now_ns + step_ns <= decoder->end_ns) {
            event->time_ns = stack->now_ns += step_ns;
            /* Notes are room for later releases: a type, then bytes. */
            if (operation == OP_NOTE) {
                cursor_varint(&decoder->operands);
                if (!cursor_sized(&decoder->operands).failed)
                    continue;
            } else if (perform(decoder, operation, step_ns, event)) {
                return true;
            }
        }
        decoder->malformed = true;
        decoder->count = decoder->next;
    }
    if (stack->now_ns != decoder->end_ns)
        decoder->malformed = true;
    return (decoder->is_last || decoder->malformed) && leave(decoder, CALL_UNFINISHED, event);
}
