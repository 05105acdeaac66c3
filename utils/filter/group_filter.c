#include "utils/filter/group_filter.h"

struct group_context {
    uint64_t least_ns;
    uint64_t hook_ns; /* on the real clock */
    uint64_t trailing_ps;
    uint32_t levels;
    bool just_returned;
    bool has_caller;
    bool has_visible_caller;
    bool has_user_caller;
    bool is_inside;
    bool is_blocked;
};

struct filtered_group {
    struct group_context context;
    bool is_ready;
    bool is_wanted; /* so its callers are kept */
    uint64_t trailing_ps;
    /* The hooks of the calls that are left out, before the first that is kept and after the last.
     */
    uint64_t first_hidden_ps;
    uint64_t last_hidden_ps;
    /* What is kept: the first entry, and where the events after it are. */
    struct stored_event entry;
    size_t first;
    size_t count;
    size_t first_operand;
    size_t operand_bytes;
    uint64_t end_ns;
    uint64_t total_ns;
};

struct filtered_groups {
    ARRAY(struct filtered_group) groups;
    ARRAY(uint16_t) operations;
    ARRAY(uint16_t) sites;
    bytes_t steps;
    bytes_t operands;
    struct decoder_set decoders;
};

bool rule_allows_groups(const struct function_rule *rule)
{
    const uint32_t by_callers_alone = EFFECT_FILTER | HIDING_EFFECTS | EFFECT_CALLER |
                                      EFFECT_DEPTH | EFFECT_TIME | EFFECT_TRACE | EFFECT_COLOR;

    return !(rule->effects & ~by_callers_alone) && !rule->conditional.count &&
           !is_kernel_side(rule->kind);
}

struct stored_event as_stored(struct call_event event, uint32_t first_function)
{
    static const uint32_t entries[] = {OP_ENTER, OP_RESUME, OP_INHERIT};
    static const uint32_t others[] = {[EVENT_STALL] = OP_STALL,
                                      [EVENT_GAP] = OP_GAP,
                                      [EVENT_ABANDON] = OP_ABANDON,
                                      [EVENT_NOTE] = OP_NOTE,
                                      [EVENT_PAUSE] = OP_PAUSE};
    struct stored_event stored = {event.kind == EVENT_LEAVE ? event.end : others[event.kind],
                                  .time_ns = event.time_ns,
                                  .id = event.kind == EVENT_NOTE ? event.note_type : event.id,
                                  .amount = event.amount, .note = event.values};

    if (event.kind == EVENT_ENTER) {
        stored.operation = entries[event.call->origin];
        stored.site = event.call->site;
        stored.function = event.call->function - first_function;
        stored.id = event.call->origin == CALL_RESUMED ? event.call->id : 0;
        stored.amount = event.call->origin == CALL_RESUMED ? event.call->piece : 0;
    }
    return stored;
}

static struct group_context context_of(struct thread_filter *filter)
{
    struct filtered_call caller = {0};

    filter_catch_up(filter);
    if (filter->calls.count)
        caller = *array_last(&filter->calls);
    return (struct group_context){.least_ns = caller.least_ns,
                                  .hook_ns = filter->hook_ns + filter->uncharged_ns,
                                  .trailing_ps = filter->trailing_ps,
                                  .levels = MIN(caller.levels, DEEPEST_GROUP + 2),
                                  .just_returned = filter->just_returned,
                                  .has_caller = filter->calls.count,
                                  .has_visible_caller = filter->visible,
                                  .has_user_caller = caller.has_user_caller,
                                  .is_inside = caller.is_inside,
                                  .is_blocked = caller.is_blocked};
}

static bool is_same_context(const struct group_context *a, const struct group_context *b)
{
    return a->least_ns == b->least_ns && a->hook_ns == b->hook_ns &&
           a->trailing_ps == b->trailing_ps && a->levels == b->levels &&
           a->just_returned == b->just_returned && a->has_caller == b->has_caller &&
           a->has_visible_caller == b->has_visible_caller &&
           a->has_user_caller == b->has_user_caller && a->is_inside == b->is_inside &&
           a->is_blocked == b->is_blocked;
}

static void follow_group(struct thread_filter *filter, const struct call_group *group,
                         const struct filtered_group *result)
{
    filter->now_ns = group->end_ns;
    filter->hook_ns = group->end_ns - filter->uncharged_ns;
    filter->trailing_ps = result->trailing_ps;
    filter->just_returned = true;
}

/* The caller counts as neither kept nor held back, so `decided` will say if a call was wanted. */
static void set_context(struct thread_filter *filter, const struct group_context *context)
{
    struct backlog *backlog = &filter->backlog;
    struct call_encoder *encoder = &backlog->encoder;

    filter->calls.count = filter->decided = 0;
    if (context->has_caller)
        array_add(&filter->calls, {.least_ns = context->least_ns,
                                   .levels = context->levels,
                                   .is_inside = context->is_inside,
                                   .is_blocked = context->is_blocked,
                                   .has_user_caller = context->has_user_caller});
    filter->visible = context->has_visible_caller;
    filter->now_ns = filter->hook_ns = encoder->stack.now_ns = context->hook_ns;
    filter->trailing_ps = context->trailing_ps;
    filter->just_returned = context->just_returned;
    backlog->written = backlog->sums;
    backlog->first_hidden_ps = 0;
    encoder_clear(encoder);
    encoder->stack.calls.count = 0;
    if (context->has_visible_caller)
        call_stack_push(&encoder->stack, 0, CALL_ENTERED);
    filter_catch_up(filter);
}

static void take_plain_calls(struct thread_filter *filter, const struct fast_decoder *fast,
                             const struct call_group *group)
{
    const uint16_t *operations = fast->operations;
    const uint8_t *steps = fast->steps;
    struct cursor operands = fast->decoder->operands;
    uint64_t now_ns = fast->top.now_ns;

    for (size_t next = group->first, end = group->end; next < end; next++) {
        now_ns += unlikely(steps[next] == STEP_ESCAPE) ? cursor_varint(&operands) : steps[next];
        if (operations[next] == CALL_RETURNED)
            filter_take(filter, (struct stored_event){CALL_RETURNED, .time_ns = now_ns});
        else
            filter_take(filter,
                        (struct stored_event){OP_ENTER, decoder_site(fast->decoder, next),
                                              operations[next] - OP_ENTER, .time_ns = now_ns});
    }
    filter_catch_up(filter);
}

/* The thread's filter writes the first entry itself, with all that went on before it. */
static void save_output(struct filtered_groups *all, struct filtered_group *result,
                        const struct call_encoder *encoder)
{
    struct pending_events events = pending_events_of(encoder);

    while (pending_events_next(&events, &result->entry) && result->entry.operation == OP_NOTE)
        continue;
    result->first = all->steps.count;
    result->count = encoder->count - events.next;
    result->first_operand = all->operands.count;
    result->operand_bytes = events.operands.left;
    result->end_ns = encoder->stack.now_ns;
    result->total_ns = encoder->stack.calls.count ? encoder->stack.calls.items->children_ns : 0;
    array_reserve(&all->operations, result->first + result->count);
    memcpy(all->operations.items + result->first, encoder->operations + events.next,
           result->count * sizeof(uint16_t));
    array_reserve(&all->sites, result->first + result->count);
    memcpy(all->sites.items + result->first, encoder->sites + events.next,
           result->count * sizeof(uint16_t));
    bytes_put(&all->steps, encoder->steps + events.next, result->count);
    if (events.operands.left)
        bytes_put(&all->operands, events.operands.next, events.operands.left);
}

static void discard_block(void *context, struct block_header header, bytes_t payload)
{
    (void)context, (void)header;
    array_free(&payload);
}

/* The events around the groups are filtered twice. */
static bool is_worth_filtering_ahead(const struct grouped_block *block)
{
    size_t operations = 0;

    array_for_each(group, &block->groups)
        operations += group->end - group->first;
    return operations >= block->buffers.sections[STEPS].count / 4;
}

void filter_groups_ahead(const struct trace *trace, const struct thread_filter *model,
                         const struct calls_block *block)
{
    struct grouped_block *grouped = block->grouped;
    struct filtered_groups *all = grouped->extra;
    struct trace_writer writer = {.sink.take = discard_block, .block_events = MAX_BLOCK_EVENTS};
    /* One follows the events around the groups, and the other takes each group afresh. */
    struct thread_filter outer, inner;
    struct call_event event = {0};

    if (!is_worth_filtering_ahead(grouped)) {
        grouped->groups.count = 0;
        return;
    }
    if (!all) {
        grouped->extra = all = allocate(1, sizeof *all);
        decoder_set_init(&all->decoders, trace, BLOCKS_ALONE, WITH_OPEN_CALLS | WITH_PAUSES);
    }
    all->groups.count = all->steps.count = all->operands.count = 0;
    array_extend(&all->groups, grouped->groups.count);
    filter_init(&outer, model->rules, model->costs, &writer, 0);
    filter_init(&inner, model->rules, model->costs, &writer, 0);
    outer.thread_row = inner.thread_row = model->thread_row;
    for (struct fast_decoder fast = fast_decoder_take(decoder_start(&all->decoders, block));
         fast_decoder_next(&fast, &event);) {
        const struct call_group *group = fast_decoder_group(&fast);
        struct filtered_group *result;

        filter_take(&outer, as_stored(event, fast.functions.first));
        if (!group)
            continue;
        result = &all->groups.items[group - grouped->groups.items];
        result->context = context_of(&outer);
        set_context(&inner, &result->context);
        take_plain_calls(&inner, &fast, group);
        result->is_ready = true;
        result->is_wanted = inner.decided;
        result->trailing_ps = inner.trailing_ps;
        result->first_hidden_ps = inner.backlog.first_hidden_ps;
        result->last_hidden_ps = inner.backlog.sums.hooks_ps - inner.backlog.written.hooks_ps;
        if (inner.backlog.encoder.count)
            save_output(all, result, &inner.backlog.encoder);
        follow_group(&outer, group, result);
        fast_decoder_skip(&fast, group);
    }
    filter_deinit(&outer);
    filter_deinit(&inner);
    trace_writer_deinit(&writer, NULL);
}

void filtered_groups_destroy(void *extra)
{
    struct filtered_groups *all = extra;

    array_free(&all->groups);
    array_free(&all->operations);
    array_free(&all->sites);
    array_free(&all->steps);
    array_free(&all->operands);
    decoder_set_deinit(&all->decoders);
    free(all);
}

bool filter_take_group(struct thread_filter *filter, const struct grouped_block *block,
                       const struct call_group *group)
{
    const struct filtered_groups *all = block->extra;
    const struct filtered_group *result = &all->groups.items[group - block->groups.items];
    struct group_context context = context_of(filter);
    struct backlog *backlog = &filter->backlog;

    if (!result->is_ready || filter->lookahead.depth || filter->attached_type ||
        !is_same_context(&context, &result->context))
        return false;
    if (result->is_wanted)
        filter_keep_open_calls(filter);
    if (result->count) {
        backlog->sums.hooks_ps += result->first_hidden_ps;
        backlog_write(backlog, &result->entry, 0, true);
        encoder_finish_calls(
            &backlog->encoder,
            &(struct encoded_calls){
                all->operations.items + result->first, all->steps.items + result->first,
                all->sites.items + result->first, result->count,
                cursor_over(result->operand_bytes ? all->operands.items + result->first_operand
                                                  : NULL,
                            result->operand_bytes),
                result->end_ns, result->total_ns});
    }
    backlog->sums.hooks_ps += result->last_hidden_ps;
    follow_group(filter, group, result);
    return true;
}
