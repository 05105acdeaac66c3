/* Loads a block, and sets up the calls that are open where the decoding starts. */
#include "utils/trace/read/groups.h"
#include "utils/trace/read/operations.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "operations are used as they are stored");

static struct cursor section_cursor(const struct block_buffers *buffers, int section)
{
    return cursor_over(buffers->sections[section].items, buffers->sections[section].count);
}

void block_buffers_free(struct block_buffers *buffers)
{
    array_free(&buffers->payload);
    array_free(&buffers->stored_stack.calls);
    unpacked_fields_deinit(&buffers->arguments);
    unpacked_fields_deinit(&buffers->result);
    for (size_t i = 0; i < COUNT_OF(buffers->sections); i++)
        array_free(&buffers->sections[i]);
}

/* A block that a filter has made has no limit on its size. */
bool block_read_sections(const struct trace *trace, ZSTD_DCtx *decompressor,
                         const struct block *block, const bytes_t *payload,
                         struct block_buffers *buffers)
{
    static const size_t limits[] = {
        MAX_BLOCK_SIZE, sizeof(uint16_t) * MAX_BLOCK_EVENTS, MAX_BLOCK_EVENTS,
        MAX_BLOCK_SIZE, sizeof(uint16_t) * MAX_BLOCK_EVENTS, MAX_BLOCK_SIZE};
    bool has_stack = block->header.type == BLOCK_CALLS, is_stored = !payload;
    bytes_t *sections = buffers->sections;
    struct cursor cursor;

    if (is_stored &&
        !block_read_payload(trace->descriptor, block->offset, &block->header, &buffers->payload))
        return false;
    payload = payload ?: &buffers->payload;
    cursor = cursor_over(payload->items, payload->count);
    sections[SITES].count = sections[FIRST_SITES].count = 0;
    for (size_t i = has_stack ? FIRST_STACK : OPERATIONS;
         i < SITES || (i < COUNT_OF(limits) && trace->sites && cursor.left); i++)
        if (!section_read(&cursor, decompressor, is_stored ? limits[i] : SIZE_MAX, &sections[i]))
            return false;
    return sections[OPERATIONS].count == sizeof(uint16_t) * sections[STEPS].count &&
           (!sections[SITES].count || sections[SITES].count == sections[OPERATIONS].count);
}

static bool read_stack(const struct call_decoder *decoder, const struct block *block,
                       struct block_buffers *buffers)
{
    struct cursor sites = section_cursor(buffers, FIRST_SITES);

    if (block->header.type != BLOCK_CALLS)
        return true;
    if (!call_stack_read(&buffers->stored_stack, section_cursor(buffers, FIRST_STACK),
                         block->header.begin_ns, function_limit(decoder)))
        return false;
    for (size_t i = 0; sites.left && i < buffers->stored_stack.calls.count; i++)
        buffers->stored_stack.calls.items[i].site = cursor_varint(&sites);
    return true;
}

static bool read_block(const struct call_decoder *decoder, const struct block *block,
                       const bytes_t *payload, struct block_buffers *buffers)
{
    return block_read_sections(decoder->trace, decoder->set->decompressor, block, payload,
                               buffers) &&
           read_stack(decoder, block, buffers);
}

static void start_operations(struct call_decoder *decoder, const struct block_header *header)
{
    const struct block_buffers *buffers = decoder->buffers;

    decoder->end_ns = header->end_ns;
    decoder->is_cut =
        header->begin_ns < decoder->window.from_ns || header->end_ns > decoder->window.to_ns;
    decoder->next = decoder->plain_end = 0;
    decoder->count = buffers->sections[STEPS].count;
    decoder->operations = (const uint16_t *)buffers->sections[OPERATIONS].items;
    decoder->steps = buffers->sections[STEPS].items;
    decoder->sites =
        buffers->sections[SITES].count ? (const uint16_t *)buffers->sections[SITES].items : NULL;
    decoder->operands = section_cursor(buffers, OPERANDS);
}

bool load_continuation(struct call_decoder *decoder)
{
    const blocks_t *all = decoder->block.continuations;
    const struct block *block;

    if (!decoder->continuations_left || decoder->malformed || decoder->at_range_end)
        return false;
    block = &all->items[all->count - decoder->continuations_left--];
    decoder->malformed = decoder->stack.now_ns != decoder->end_ns ||
                         block->header.begin_ns != decoder->end_ns ||
                         !read_block(decoder, block, NULL, decoder->buffers);
    if (!decoder->malformed)
        start_operations(decoder, &block->header);
    return !decoder->malformed;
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
    const struct calls_block *block = &decoder->block;

    *stack = decoder->buffers->stored_stack;
    decoder->buffers->stored_stack = spare;
    if (block->restart && !block->follows_damage && !(decoder->set->options & ACROSS_EXCERPTS)) {
        struct block_buffers restart = {0};

        if (read_block(decoder, block->restart, NULL, &restart))
            inherit_survivors(stack, &restart.stored_stack);
        block_buffers_free(&restart);
    }
    array_for_each(call, &stack->calls)
        call->function = function_in_trace(decoder, call->function);
    decoder->off_cpu = decoder->trace->timing.hide_off_cpu && stack->calls.count &&
                       is_off_cpu(kind_of(decoder, array_last(&stack->calls)->function));
    stack->calls.count -= decoder->off_cpu;
}

static void move_to_range(struct call_decoder *decoder)
{
    uint64_t from_ns = decoder->window.from_ns;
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

/* The open calls keep their starts, or that of the range, but have no time yet. */
static void start_parts(struct call_stack *stack, struct window window)
{
    array_for_each(call, &stack->calls) {
        if (call->start_ns < window.from_ns && window.from_ns <= stack->now_ns)
            *call = (struct open_call){window.from_ns, .function = call->function,
                                       .origin = CALL_CONTEXT, .site = call->site};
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

/* Sets up the open calls of a block that does not go on from the one before. */
static void open_calls(struct call_decoder *decoder)
{
    const struct calls_block *block = &decoder->block;

    use_stored_stack(decoder);
    if (decoder->set->options & ACROSS_EXCERPTS)
        return;
    if (block->follows_damage)
        call_stack_restart(&decoder->stack, CALL_INHERITED);
    if (decoder->gives_parts && !block->is_first)
        start_parts(&decoder->stack, decoder->window);
    if (block->block.header.begin_ns < decoder->window.from_ns)
        move_to_range(decoder);
    if (decoder->set->options & WITH_OPEN_CALLS) {
        decoder->has_gap = block->follows_damage && !(block->is_first && decoder->run->is_excerpt);
        decoder->calls_to_enter = decoder->stack.calls.count;
    }
}

/* `has_history`: the stack is as the thread's block before left it. */
static void load_block(struct call_decoder *decoder, bool has_history)
{
    struct calls_block *block = &decoder->block;
    const struct block_header *header = &block->block.header;
    bool must_nest = decoder->set->options & WITH_OPEN_CALLS;
    bool goes_on = has_history && !decoder->malformed && !block->follows_damage;
    bool joins = decoder->stack.now_ns == header->begin_ns;

    block->follows_damage |= must_nest && decoder->malformed;
    decoder->run = &decoder->trace->runs.items[block->block.run];
    decoder->functions = decoder->run->functions;
    decoder->window = trace_window(decoder->trace, decoder->run);
    decoder->compensator.costs = decoder->run->hook_costs;
    decoder->continuations_left = block->continuations ? block->continuations->count : 0;
    decoder->at_range_end = false;
    decoder->next = decoder->count = decoder->plain_end = decoder->step_done_ns = 0;
    decoder->next_group = 0;
    decoder->malformed =
        (must_nest && goes_on && !joins) ||
        !(block->grouped
              ? read_stack(decoder, &block->block, decoder->buffers)
              : read_block(decoder, &block->block, block->payload.items ? &block->payload : NULL,
                           decoder->buffers));
    array_free(&block->payload);
    if (!decoder->malformed) {
        start_operations(decoder, header);
        if (!goes_on || !joins)
            open_calls(decoder);
    } else if (!must_nest || !goes_on) {
        /* Otherwise its first events end the calls that the block before has left open. */
        decoder->stack.calls.count = 0;
        decoder->stack.now_ns = header->begin_ns;
    }
}

static uint32_t key_of(const struct decoder_set *set, const struct calls_block *block)
{
    return set->use == BLOCKS_ALONE ? 0 : block->thread;
}

struct call_decoder *decoder_start(struct decoder_set *set, const struct calls_block *block)
{
    const struct trace *trace = set->trace;
    struct call_decoder *decoder = map_get(&set->decoders, key_of(set, block));
    bool has_history = decoder && set->use != BLOCKS_ALONE;

    if (!decoder) {
        map_put(&set->decoders, key_of(set, block), decoder = allocate(1, sizeof *decoder));
        decoder->set = set;
        decoder->trace = trace;
        if (set->use == BLOCKS_TOGETHER)
            decoder->buffers = allocate(1, sizeof *decoder->buffers);
        decoder->gives_parts = set->use == BLOCKS_ALONE && timing_is_adjusted(&trace->timing);
        decoder->compensator.debts = set->debts;
    }
    if (set->use != BLOCKS_TOGETHER)
        decoder->buffers = block->grouped ? &block->grouped->buffers : &set->buffers;
    decoder->block = *block;
    load_block(decoder, has_history);
    if (trace->timing.compensate && compensates_by_block(trace) && !decoder->malformed)
        forget_debts(decoder);
    find_plain_stretch(decoder);
    return decoder;
}

static void decoder_destroy(void *argument)
{
    struct call_decoder *decoder = argument;

    if (decoder->set->use == BLOCKS_TOGETHER) {
        block_buffers_free(decoder->buffers);
        free(decoder->buffers);
    }
    array_free(&decoder->stack.calls);
    free(decoder);
}

void decoder_finish(struct decoder_set *set, struct call_decoder *decoder)
{
    if (decoder->malformed)
        trace_note_malformed(set->trace, decoder->block.block.offset);
    if (decoder->block.is_last && set->use != BLOCKS_ALONE)
        decoder_destroy(map_remove(&set->decoders, decoder->block.thread));
}

void decoder_set_init(struct decoder_set *set, const struct trace *trace, enum decoder_use use,
                      unsigned options)
{
    bool compensates = trace->timing.compensate;

    *set = (struct decoder_set){
        trace, use, compensates ? options & ~WITH_PAUSES : options, allocated(ZSTD_createDCtx()),
        .debts = compensates ? allocate(trace->functions.count, sizeof *set->debts) : NULL};
}

void decoder_set_deinit(struct decoder_set *set)
{
    map_clear(&set->decoders, decoder_destroy);
    block_buffers_free(&set->buffers);
    ZSTD_freeDCtx(set->decompressor);
    free(set->debts);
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
                               .run = decoder->block.block.run,
                               .thread = decoder->block.thread,
                               .time_ns = stack->now_ns,
                               .depth = depth,
                               .call = call,
                               .total_ns = total_ns,
                               .self_ns = total_ns - call->children_ns - inner_ns};
}
