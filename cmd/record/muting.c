#include "cmd/record/muting.h"

void muting_init(struct muting *muting, const struct muting_options *options,
                 struct rulebook *rules, struct plans *plans)
{
    *muting = (struct muting){.options = options, .rules = rules, .plans = plans};
}

void muting_deinit(struct muting *muting)
{
    array_free(&muting->recent);
    array_free(&muting->stack.calls);
}

void muting_add(struct muting *muting, uint32_t function)
{
    struct function_rule *rule = &muting->rules->functions.items[function];

    if (rule->effects || rule->conditional.count || is_kernel_side(rule->kind) ||
        rule->kind == FUNCTION_SPAN)
        return;
    rule->effects = EFFECT_MUTED;
    muting->rules->filters->has_met_muting = true;
    muting->count++;
    trace_writer_add(muting->plans->probes->writer, ENTRY_TRAIT,
                     &(struct trait_entry){function, TRAIT_MUTED, 0});
}

/* Each stretch of calls is judged afresh: a function gets shorter as its callees are muted. */
static void count_call(struct muting *muting, uint32_t function, uint64_t total_ns)
{
    struct recent_calls *recent = &muting->recent.items[function];

    recent->total_ns += total_ns;
    if (++recent->count < muting->options->calls)
        return;
    if (recent->total_ns / recent->count < muting->options->mean_ns)
        muting_add(muting, function);
    *recent = (struct recent_calls){0};
}

void muting_watch(struct muting *muting, const struct call_encoder *encoder)
{
    const struct function_rule *rules = muting->rules->functions.items;
    struct call_stack *stack = &muting->stack;
    struct stored_event event;
    bool saw_muted = false;

    if (!muting->options->calls)
        return;
    array_extend(&muting->recent, muting->rules->functions.count);
    encoder_first_stack(encoder, stack);
    for (struct pending_events pending = pending_events_of(encoder);
         pending_events_next(&pending, &event);) {
        stack->now_ns = event.time_ns;
        if (operation_enters(event.operation)) {
            call_stack_push(stack, event.function,
                            event.operation == OP_ENTER ? CALL_ENTERED : CALL_INHERITED);
        } else if (operation_leaves(event.operation)) {
            uint64_t total_ns;
            const struct open_call *call = call_stack_pop(stack, &total_ns);

            if (call->origin == CALL_ENTERED && event.operation != CALL_SUSPENDED)
                count_call(muting, call->function, total_ns);
            saw_muted |= rules[call->function].effects & EFFECT_MUTED;
        } else if (event.operation == OP_PAUSE || event.operation == OP_STALL) {
            stack->stalled_ns += event.amount;
        }
    }
    /* Also for one that was muted before: an inlined copy has a probe of its own. */
    if (saw_muted)
        plans_follow_rules(muting->plans);
}
