/*
 * Applies the rules to one thread's events, for the recorder and the readers alike.
 *
 * Whether a call is *visible* is known at its entry, from its callers: -F, -N, -H, -D. Whether it
 * is *wanted* may be known only at its end: -t, -C. A visible call is kept if it, or any call
 * inside it, is wanted. Under a condition on its result, it is first read to its end: lookahead.h.
 *
 * Most calls that are left out have no rule, and nothing but such calls inside. They are only
 * *deferred*: their entries wait in a list, and are judged only if something else comes of them.
 * Most calls that are kept have no rule either. While nothing is held back, they are *forwarded*
 * straight to the encoder.
 */
#ifndef FTR_UTILS_FILTER_FILTER_H
#define FTR_UTILS_FILTER_FILTER_H

#include "utils/filter/backlog.h"
#include "utils/filter/lookahead.h"
#include "utils/trace/compensation.h"

enum { HIDING_EFFECTS = EFFECT_HIDE | EFFECT_MUTED | EFFECT_NOTRACE };

struct filtered_call {
    uint64_t start_ns; /* on a clock that stops for the tracer */
    uint64_t least_ns;
    uint64_t held_from; /* its entry in the backlog, with the notes before that */
    uint64_t held_end;
    uint32_t function;
    uint32_t levels; /* left for its callees */
    bool is_inside;  /* an -F */
    bool is_blocked;
    bool is_chosen; /* by `every`, itself or a caller */
    bool has_user_caller;
    bool is_visible;
    bool is_carried;
    bool stands_for_thread; /* it is hidden, and the thread's row is visible in its place */
    bool is_candidate;      /* wanted if it lasts long enough */
};

struct deferred_call {
    uint64_t time_ns;
    uint64_t hooks_ps; /* the running sum, with its own */
    uint32_t own_hook_ps;
    uint32_t function;
    uint16_t site;
};

struct thread_filter {
    const struct rule_table *rules;
    const struct hook_cost *costs; /* by kind of function */
    uint32_t thread_row; /* a function for the time that hidden calls have no caller for; or 0 */
    struct backlog backlog;
    ARRAY(struct filtered_call) calls;
    ARRAY(struct deferred_call) deferred; /* inside those */
    uint64_t defer_ns; /* a call without a rule is left out here if it is shorter */
    size_t visible;
    size_t undecided; /* of the visible calls; while there are any, events are held back */
    size_t decided;   /* the calls before this one are not among them */
    uint64_t now_ns;
    uint64_t uncharged_ns;
    uint64_t hook_ns; /* the time of the last hook, on the clock of `start_ns` */
    uint64_t trailing_ps;
    bool just_returned;
    bool passes_over; /* the next call that `every` applies to */
    enum note_type attached_type;
    bytes_t attached;
    struct lookahead lookahead;
    bool is_replaying;       /* its events */
    uint32_t result_effects; /* of the entry among those that is being taken */
    /* While calls are forwarded, the encoder and what follows from the calls and their hooks is
     * stale. */
    bool is_forwarding;
    struct encoder_batch batch;
    size_t depth_before_forwarding;
};

void filter_init(struct thread_filter *filter, const struct rule_table *rules,
                 const struct hook_cost *costs, struct trace_writer *writer, uint32_t thread);
/* Open calls end at the last event. */
void filter_deinit(struct thread_filter *filter);

void filter_stop_forwarding(struct thread_filter *filter);
void filter_take_slowly(struct thread_filter *filter, struct stored_event event);

ALWAYS_INLINE const struct hook_cost *filter_hook_cost(const struct thread_filter *filter,
                                                       uint32_t function)
{
    return &filter->costs[filter->rules->functions.items[function].kind];
}

ALWAYS_INLINE void filter_follow_hook(struct thread_filter *filter, uint32_t function, bool returns,
                                      uint64_t time_ns)
{
    const struct hook_cost *cost = filter_hook_cost(filter, function);

    filter->trailing_ps = trailing_cost_ps(cost, returns);
    filter->just_returned = returns;
    filter->hook_ns = time_ns - filter->uncharged_ns;
}

/* What compensation would take from the step before this hook. */
ALWAYS_INLINE uint32_t filter_charge_hook(struct thread_filter *filter, uint32_t function,
                                          bool returns)
{
    const struct hook_cost *cost = filter_hook_cost(filter, function);
    uint64_t step_ns = filter->now_ns - filter->uncharged_ns - filter->hook_ns;
    uint64_t cost_ps = step_cost_ps(cost, filter->trailing_ps, returns, filter->just_returned);

    /* A chain of tail calls returns through one hook. */
    cost_ps = returns && !step_ns ? 0 : exposed_cost_ps(cost, cost_ps, step_ns);
    filter_follow_hook(filter, function, returns, filter->now_ns);
    filter->backlog.sums.hooks_ps += cost_ps;
    return cost_ps;
}

ALWAYS_INLINE bool filter_defer(struct thread_filter *filter, const struct stored_event *event)
{
    if (event->operation == OP_ENTER) {
        const struct function_rule *rule = &filter->rules->functions.items[event->function];
        uint32_t hook_ps;

        if (!filter->defer_ns || rule->effects & ~(EFFECT_HIDE | EFFECT_MUTED) ||
            rule->conditional.count)
            return false;
        hook_ps = filter_charge_hook(filter, event->function, false);
        *array_push(&filter->deferred) = (struct deferred_call){
            filter->now_ns, filter->backlog.sums.hooks_ps, hook_ps, event->function, event->site};
        return true;
    }
    if (event->operation != CALL_RETURNED || !filter->deferred.count ||
        filter->now_ns - array_last(&filter->deferred)->time_ns >= filter->defer_ns)
        return false;
    filter_charge_hook(filter, filter->deferred.items[--filter->deferred.count].function, true);
    return true;
}

/* Whether its callees are visible, unless they have a rule. */
ALWAYS_INLINE bool reaches_callees(const struct filtered_call *call)
{
    return call->is_inside && !call->is_blocked && call->levels;
}

ALWAYS_INLINE bool filter_forward(struct thread_filter *filter, const struct stored_event *event)
{
    const struct function_rule *rules = filter->rules->functions.items;
    const struct filtered_call *call = array_last(&filter->calls);
    uint32_t function = event->function, levels = call->levels;
    bool is_chosen = call->is_chosen;

    if (filter->batch.next == filter->batch.end || call->least_ns)
        return false;
    if (event->operation == OP_ENTER) {
        if (!reaches_callees(call) || rules[function].effects ||
            rules[function].conditional.count || is_kernel_side(rules[function].kind) ||
            function > LAST_BATCH_FUNCTION)
            return false;
        *array_push(&filter->calls) = (struct filtered_call){.function = function,
                                                             .levels = levels - 1,
                                                             .is_inside = true,
                                                             .is_chosen = is_chosen,
                                                             .has_user_caller = true,
                                                             .is_visible = true,
                                                             .is_candidate = true};
        batch_enter(&filter->batch, event->time_ns, function, event->site);
        return true;
    }
    if (event->operation != CALL_RETURNED || !call->is_visible || !call->is_candidate ||
        call->stands_for_thread || filter->calls.count == 1 ||
        rules[call[-1].function].effects & EFFECT_MUTED)
        return false;
    filter->calls.count--;
    batch_return(&filter->batch, event->time_ns);
    return true;
}

/* An exit with no call open is ignored. */
ALWAYS_INLINE void filter_take(struct thread_filter *filter, struct stored_event event)
{
    filter->now_ns = event.time_ns = MAX(event.time_ns, filter->now_ns);
    if (filter->is_forwarding) {
        if (likely(filter_forward(filter, &event)))
            return;
        filter_stop_forwarding(filter);
    }
    if (!filter_defer(filter, &event))
        filter_take_slowly(filter, event);
}

void filter_end_calls(struct thread_filter *filter, uint64_t ns);
/* Brings its calls and its encoder up to date, so that none is deferred or being forwarded. */
void filter_catch_up(struct thread_filter *filter);
/* As if a wanted call had been found inside them. */
void filter_keep_open_calls(struct thread_filter *filter);
/* Call it after each block, before the encoder is used. It lets go of the open calls that have
 * lasted long enough already. */
void filter_settle(struct thread_filter *filter);

#endif
