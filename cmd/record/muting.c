#include "cmd/record/muting.h"

void muting_init(struct muting *muting, const struct muting_options *options,
                 struct rulebook *rules, struct plans *plans)
{
    *muting = (struct muting){.options = options, .rules = rules, .plans = plans};
}

void muting_deinit(struct muting *muting)
{
    array_free(&muting->recent);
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
    struct recent_calls *recent;

    array_extend(&muting->recent, function + 1);
    recent = &muting->recent.items[function];
    recent->total_ns += total_ns;
    if (++recent->count < muting->options->calls)
        return;
    if (recent->total_ns / recent->count < muting->options->mean_ns)
        muting_add(muting, function);
    *recent = (struct recent_calls){0};
}

bool muting_watch(struct muting *muting, const struct open_call *call, enum call_end end,
                  uint64_t total_ns)
{
    if (!muting->options->calls)
        return false;
    if (call->origin == CALL_ENTERED && end != CALL_SUSPENDED)
        count_call(muting, call->function, total_ns);
    return muting->rules->functions.items[call->function].effects & EFFECT_MUTED;
}
