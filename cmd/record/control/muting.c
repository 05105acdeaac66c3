#include "cmd/record/control/muting.h"

#include "utils/base/heap.h"

/* The budget is a call in each of the option's TIME. A stretch is CALLS calls. */
enum {
    BURST_STRETCHES = 64,
    /* Of the burst, what is given back after an overrun: enough to tell who costs most. */
    SAMPLE_STRETCHES = 4,
    /* A program with so few outermost functions is a loop over them, and they get much more. */
    MOST_HANDLERS = 3,
    HANDLER_STRETCHES = 8192,
    /* A caller that has not been judged yet counts as short after this many short calls. */
    CALLS_TO_SEEM_SHORT = 16,
    /* After this many with nothing to mute, the program may run ahead as far as usual. */
    QUIET_EVENTS = 1 << 19,
};

static uint64_t stretches(const struct muting *muting, uint64_t count)
{
    return MIN(muting->options->calls, UINT32_MAX) * count;
}

void muting_init(struct muting *muting, const struct muting_options *options,
                 struct rule_table *rules, struct plans *plans, struct trace_writer *writer)
{
    *muting = (struct muting){.options = options, .rules = rules, .plans = plans, .writer = writer};
    muting->burst = stretches(muting, BURST_STRETCHES);
}

void muting_deinit(struct muting *muting)
{
    array_free(&muting->functions);
    array_free(&muting->spared);
}

void muting_limit_lead(struct muting *muting, struct pool *pool, uint32_t most_full)
{
    muting->pool = pool;
    pool->most_full = muting->most_full = most_full;
}

static bool can_be_muted(const struct muting *muting, uint32_t function)
{
    const struct function_rule *rule = &muting->rules->functions.items[function];

    return !rule->effects && !rule->conditional.count && !is_kernel_side(rule->kind) &&
           rule->kind != FUNCTION_SPAN &&
           !(is_of_python(rule->kind) && muting->options->spares_python);
}

/* Unless a filter or a trigger needs to see its calls. */
static void mute(struct muting *muting, uint32_t function)
{
    if (!can_be_muted(muting, function))
        return;
    rule_table_mute(muting->rules, function);
    muting->count++;
    muting->events_since_muting = 0;
    muting->has_news |= muting_is_automatic(muting);
    trace_writer_add(muting->writer, ENTRY_TRAIT, &(struct trait_entry){function, TRAIT_MUTED, 0});
}

void muting_add_function(struct muting *muting, const struct function_entry *function,
                         const struct module_entry *module)
{
    if (muted_set_has(&muting->options->from, function, module))
        mute(muting, function->id);
}

void muting_keep(struct muting *muting, uint32_t function)
{
    if (can_be_muted(muting, function))
        rule_table_mute(muting->rules, function);
}

static bool is_muted(const struct muting *muting, uint32_t function)
{
    return muting->rules->functions.items[function].effects & EFFECT_MUTED;
}

static bool is_under_short_call(const struct muting *muting, const struct call_stack *stack)
{
    const struct watched_function *caller;

    if (!stack->calls.count || array_last(&stack->calls)->function >= muting->functions.count)
        return false;
    caller = &muting->functions.items[array_last(&stack->calls)->function];
    return caller->is_short || (caller->count >= CALLS_TO_SEEM_SHORT &&
                                caller->total_ns / caller->count < muting->options->mean_ns);
}

/* Each stretch of calls is judged afresh: a function gets shorter as its callees are muted. */
static void judge(struct muting *muting, const struct call_stack *stack, uint32_t function)
{
    struct watched_function *watched = &muting->functions.items[function];

    watched->mean_ns = watched->total_ns / watched->count;
    watched->has_callees |= watched->calls_with_callees > watched->count / 2;
    watched->count = watched->total_ns = watched->calls_with_callees = 0;
    if (watched->mean_ns >= muting->options->mean_ns)
        return;
    watched->is_outermost = !is_under_short_call(muting, stack);
    if (!watched->has_callees &&
        (!watched->is_outermost || watched->mean_ns < muting->options->least_ns))
        mute(muting, function);
    else if (!watched->is_short && can_be_muted(muting, function))
        array_add(&muting->spared, function);
    watched->is_short = true;
}

void muting_watch(struct muting *muting, const struct call_stack *stack,
                  const struct open_call *call, enum call_end end, uint64_t total_ns)
{
    struct watched_function *watched;

    /* It was muted before, but an inlined copy has a probe of its own, which may be new. */
    if (is_muted(muting, call->function)) {
        muting->has_news = true;
        return;
    }
    if (call->origin != CALL_ENTERED || end == CALL_SUSPENDED)
        return;
    array_extend(&muting->functions, call->function + 1);
    watched = &muting->functions.items[call->function];
    watched->total_ns += total_ns;
    watched->calls_with_callees += call->children_ns > 0;
    if (watched->is_short && can_be_muted(muting, call->function)) {
        watched->spared_calls += UINT64_C(1) + muting->unseen_per_call;
        watched->calls_in_period++;
        muting->spent++;
    }
    if (++watched->count >= muting->options->calls)
        judge(muting, stack, call->function);
}

static bool may_be_handler(const struct muting *muting, const struct watched_function *watched)
{
    return watched->is_outermost && watched->has_callees && watched->calls_in_period &&
           watched->mean_ns >= muting->options->least_ns;
}

static void mute_costliest(struct muting *muting)
{
    const double fraction = 1 << 16;
    uint64_t calls = 0;
    size_t handlers = 0;
    heap_t costliest = {0};

    array_for_each(function, &muting->spared)
        handlers += may_be_handler(muting, &muting->functions.items[*function]);
    array_for_each(function, &muting->spared) {
        struct watched_function *watched = &muting->functions.items[*function];
        uint64_t cost = fraction * watched->calls_in_period / (watched->mean_ns + 1);

        calls += watched->calls_in_period;
        if (watched->calls_in_period &&
            !(may_be_handler(muting, watched) && handlers <= MOST_HANDLERS &&
              watched->spared_calls < stretches(muting, HANDLER_STRETCHES)))
            heap_push(&costliest, (struct heap_entry){~cost, *function, watched});
    }
    while (costliest.count && calls > muting->earned) {
        struct watched_function *watched = heap_pop(&costliest).value;

        calls -= watched->calls_in_period;
        mute(muting, watched - muting->functions.items);
    }
    array_free(&costliest);
}

static void start_period(struct muting *muting)
{
    size_t kept = 0;

    array_for_each(function, &muting->spared) {
        muting->functions.items[*function].calls_in_period = 0;
        if (!is_muted(muting, *function))
            muting->spared.items[kept++] = *function;
    }
    muting->spared.count = kept;
    muting->spent = muting->earned = 0;
}

static void keep_budget(struct muting *muting, uint64_t events, uint64_t elapsed_ns)
{
    /* No more than it has had events, so that idle threads do not pay for a busy one. */
    muting->earned += MIN(elapsed_ns / muting->options->mean_ns, events);
    if (muting->spent <= muting->earned) {
        muting->burst =
            MIN(muting->burst + muting->earned - muting->spent, stretches(muting, BURST_STRETCHES));
    } else if (muting->spent - muting->earned > muting->burst) {
        mute_costliest(muting);
        muting->burst = stretches(muting, SAMPLE_STRETCHES);
    } else {
        return;
    }
    start_period(muting);
}

void muting_settle(struct muting *muting, uint64_t events, uint64_t elapsed_ns)
{
    if (muting->spent)
        keep_budget(muting, events, elapsed_ns);
    if (muting->has_news)
        plans_follow_rules(muting->plans);
    muting->has_news = false;
    muting->events_since_muting += events;
    if (muting->pool)
        shared_store(&muting->pool->most_full,
                     muting->events_since_muting < QUIET_EVENTS ? muting->most_full : 0);
}
