/* Loads a block, and sets up the calls that are open where the decoding starts. */
#include "utils/trace/read/operations.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "operations are used as they are stored");

enum { FIRST_STACK, OPERATIONS, STEPS, OPERANDS };

static bool read_sections(struct call_decoder *decoder, const struct block *block)
{
    static const size_t limits[] = {MAX_BLOCK_SIZE, sizeof(uint16_t) * MAX_BLOCK_EVENTS,
                                    MAX_BLOCK_EVENTS, MAX_BLOCK_SIZE};
    struct cursor payload;

    if (!block_read_payload(decoder->trace->calls_descriptor, block->offset, &block->header,
                            &decoder->payload))
        return false;
    payload = cursor_over(decoder->payload.items, decoder->payload.count);
    for (size_t i = block->header.type == BLOCK_CALLS ? FIRST_STACK : OPERATIONS;
         i < COUNT_OF(limits); i++)
        if (!section_read(&payload, decoder->decompressor, limits[i], &decoder->sections[i]))
            return false;
    return decoder->sections[OPERATIONS].count == sizeof(uint16_t) * decoder->sections[STEPS].count;
}

static struct cursor section_cursor(const struct call_decoder *decoder, int section)
{
    return cursor_over(decoder->sections[section].items, decoder->sections[section].count);
}

static bool read_block(struct call_decoder *decoder, ZSTD_DCtx *decompressor,
                       const struct trace *trace, const struct block *block)
{
    decoder->trace = trace;
    decoder->run = &trace->runs.items[block->run];
    decoder->functions = decoder->run->functions;
    decoder->decompressor = decompressor;
    return read_sections(decoder, block) &&
           call_stack_read(&decoder->stored_stack, section_cursor(decoder, FIRST_STACK),
                           block->header.begin_ns, function_limit(decoder));
}

static void start_operations(struct call_decoder *decoder, const struct block_header *header)
{
    struct window window = decoder->run->window;

    decoder->end_ns = header->end_ns;
    decoder->is_cut = header->begin_ns < window.from_ns || header->end_ns > window.to_ns;
    decoder->next = decoder->plain_end = 0;
    decoder->count = decoder->sections[STEPS].count;
    decoder->operations = (const uint16_t *)decoder->sections[OPERATIONS].items;
    decoder->steps = decoder->sections[STEPS].items;
    decoder->operands = section_cursor(decoder, OPERANDS);
}

bool load_continuation(struct call_decoder *decoder)
{
    const struct block *block = decoder->continuations;

    if (!decoder->continuations_left || decoder->malformed || decoder->at_range_end)
        return false;
    decoder->continuations++;
    decoder->continuations_left--;
    decoder->malformed = decoder->stack.now_ns != decoder->end_ns ||
                         block->header.begin_ns != decoder->end_ns ||
                         !read_sections(decoder, block);
    if (decoder->malformed)
        return false;
    start_operations(decoder, &block->header);
    /* Now, as a reader would move the stack after it has an event that points into it. */
    array_reserve(&decoder->stack.calls, decoder->stack.calls.count + decoder->count);
    return true;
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

static void use_stored_stack(struct call_decoder *decoder)
{
    struct call_stack spare = decoder->stack, *stack = &decoder->stack;

    *stack = decoder->stored_stack;
    decoder->stored_stack = spare;
    array_for_each(call, &stack->calls)
        call->function = function_in_trace(decoder, call->function);
    decoder->off_cpu = decoder->trace->lens.hide_off_cpu && stack->calls.count &&
                       is_off_cpu(kind_of(decoder, array_last(&stack->calls)->function));
    stack->calls.count -= decoder->off_cpu;
}

static void move_to_range(struct call_decoder *decoder)
{
    uint64_t from_ns = decoder->run->window.from_ns;
    struct call_stack *stack = &decoder->stack;

    while (has_operation(decoder)) {
        struct cursor operands = decoder->operands;
        struct call_event skipped;

        if (next_step_ns(decoder, &operands) >= from_ns - stack->now_ns) {
            decoder->step_done_ns = from_ns - stack->now_ns;
            stack->now_ns = from_ns;
            break;
        }
        take_operation(decoder, &skipped);
    }
    call_stack_restart(stack, CALL_CONTEXT);
}

/* The open calls keep their starts, but have no time yet. */
static void start_parts(struct call_stack *stack)
{
    array_for_each(call, &stack->calls) {
        call->stalled_before_ns = stack->stalled_ns - (stack->now_ns - call->start_ns);
        call->children_ns = 0;
    }
}

/* Of the functions that the block can charge, by the quicker way. */
static void forget_debts(struct call_decoder *decoder)
{
    struct compensator *compensator = &decoder->compensator;
    struct id_range functions = decoder->functions;
    uint64_t *debts = compensator->debts + functions.first;

    compensator->last_kind = FUNCTION_OTHER;
    compensator->just_returned = false;
    if (functions.count <= 8 * decoder->count || functions.count > OP_LAST - OP_ENTER ||
        decoder->continuations_left) {
        memset(debts, 0, functions.count * sizeof *debts);
        return;
    }
    array_for_each(call, &decoder->stack.calls)
        compensator->debts[call->function] = 0;
    for (size_t i = 0; i < decoder->count; i++)
        if ((uint32_t)decoder->operations[i] - OP_ENTER < functions.count)
            debts[decoder->operations[i] - OP_ENTER] = 0;
}

static void start_decoding(struct call_decoder *decoder, ZSTD_DCtx *decompressor,
                           const struct trace *trace, const struct calls_block *calls)
{
    const struct block_header *header = &calls->block.header;
    const struct lens *lens = &trace->lens;
    const struct run *run = &trace->runs.items[calls->block.run];
    bool goes_on = lens_is_active(lens) && !decoder->gives_parts && decoder->has_thread &&
                   !decoder->malformed && !calls->follows_damage &&
                   decoder->stack.now_ns == header->begin_ns;

    decoder->end_ns = header->end_ns;
    decoder->is_last = calls->is_last;
    decoder->continuations = calls->continuations ? calls->continuations->items : NULL;
    decoder->continuations_left = calls->continuations ? calls->continuations->count : 0;
    decoder->compensator.costs = run->hook_costs;
    decoder->compensator.debts = decoder->own_debts ? decoder->own_debts : trace->debts;
    decoder->has_thread = true;
    decoder->at_range_end = false;
    decoder->next = decoder->count = decoder->plain_end = decoder->step_done_ns = 0;
    decoder->malformed = !read_block(decoder, decompressor, trace, &calls->block);
    if (decoder->malformed) {
        decoder->stack.calls.count = 0;
        decoder->stack.now_ns = header->begin_ns;
        return;
    }
    start_operations(decoder, header);
    if (goes_on)
        return;
    if (calls->restart && !calls->follows_damage) {
        struct call_decoder restart = {0};

        if (read_block(&restart, decompressor, trace, calls->restart))
            inherit_survivors(&decoder->stored_stack, &restart.stored_stack);
        decoder_deinit(&restart);
    }
    use_stored_stack(decoder);
    if (calls->follows_damage)
        call_stack_restart(&decoder->stack, CALL_INHERITED);
    if (decoder->gives_parts && !calls->is_first)
        start_parts(&decoder->stack);
    if (header->begin_ns < run->window.from_ns)
        move_to_range(decoder);
}

void decoder_load(struct call_decoder *decoder, ZSTD_DCtx *decompressor, const struct trace *trace,
                  const struct calls_block *calls)
{
    start_decoding(decoder, decompressor, trace, calls);
    if (trace->lens.compensate && compensates_by_block(trace) && !decoder->malformed)
        forget_debts(decoder);
    find_plain_stretch(decoder);
}

static uint64_t time_so_far_ns(const struct call_stack *stack, size_t depth)
{
    const struct open_call *call = &stack->calls.items[depth];

    return stack->now_ns - call->start_ns - (stack->stalled_ns - call->stalled_before_ns);
}

struct call_event decoder_open_part(const struct call_decoder *decoder, size_t depth)
{
    const struct call_stack *stack = &decoder->stack;
    const struct open_call *call = &stack->calls.items[depth];
    uint64_t total_ns = time_so_far_ns(stack, depth);
    uint64_t inner_ns = depth + 1 < stack->calls.count ? time_so_far_ns(stack, depth + 1) : 0;

    return (struct call_event){.kind = EVENT_LEAVE,
                               .end = CALL_CONTINUES,
                               .time_ns = stack->now_ns,
                               .is_outermost = !depth,
                               .call = call,
                               .total_ns = total_ns,
                               .self_ns = total_ns - call->children_ns - inner_ns};
}

void decoder_deinit(struct call_decoder *decoder)
{
    array_free(&decoder->stack.calls);
    array_free(&decoder->stored_stack.calls);
    array_free(&decoder->payload);
    unpacked_fields_deinit(&decoder->arguments);
    unpacked_fields_deinit(&decoder->result);
    for (size_t i = 0; i < COUNT_OF(decoder->sections); i++)
        array_free(&decoder->sections[i]);
}
