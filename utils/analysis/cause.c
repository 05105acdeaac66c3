#include "utils/analysis/cause.h"

#include "utils/trace/compensation.h"

/* With less of the excess than this, a callee or own code is one cause among others. */
#define LEADING_SHARE 0.4
/* Most typical calls do not make such a call at all. */
#define RARE_CALLS 0.5
/* With this much of its excess pre-empted, a callee only happened to be running then. */
#define BYSTANDER_SHARE 0.9

struct off_cpu {
    double sleep_ns;
    double preempted_ns;
};

double excess_total_ns(const struct slow_calls *calls, uint32_t node)
{
    return calls->compared.items[node].total_ns -
           typical_part(calls, calls->tree.nodes.items[node].sums.total_ns);
}

double excess_self_ns(const struct slow_calls *calls, uint32_t node)
{
    return calls->compared.items[node].self_ns -
           typical_part(calls, calls->tree.nodes.items[node].sums.self_ns);
}

static enum function_kind kind_at(const struct slow_calls *calls, const struct catalog *catalog,
                                  uint32_t node)
{
    return catalog->functions.items[calls->tree.nodes.items[node].function]->kind;
}

/* For each node, its child with the greatest excess, or 0. */
static uint32_t *leading_children(const struct slow_calls *calls)
{
    uint32_t *leaders = allocate(calls->tree.nodes.count, sizeof *leaders);

    for (uint32_t node = 1; node < calls->tree.nodes.count; node++) {
        uint32_t *leader = &leaders[calls->tree.nodes.items[node].parent];

        if (!*leader || excess_total_ns(calls, node) > excess_total_ns(calls, *leader))
            *leader = node;
    }
    return leaders;
}

/* CAUSE_NONE if it was called much as usual, so that the cause lies inside it. */
static enum cause_kind judge_callee(const struct slow_calls *calls, uint32_t node)
{
    struct tree_sums typical = calls->tree.nodes.items[node].sums;
    double usual_calls = typical_part(calls, typical.calls);
    double more_calls = calls->compared.items[node].calls - usual_calls;

    if (usual_calls < RARE_CALLS)
        return CAUSE_EXTRA_CALLEE;
    return more_calls * typical.total_ns / typical.calls >= excess_total_ns(calls, node) / 2
               ? CAUSE_MORE_CALLS
               : CAUSE_NONE;
}

/* For each node, the excess in the time off the CPU below it. The caller frees it. */
static struct off_cpu *excess_off_cpu(const struct slow_calls *calls, const struct catalog *catalog)
{
    struct off_cpu *below = allocate(calls->tree.nodes.count, sizeof *below);

    for (uint32_t node = calls->tree.nodes.count; node-- > 1;) {
        struct off_cpu *parent = &below[calls->tree.nodes.items[node].parent];
        enum function_kind kind = kind_at(calls, catalog, node);

        parent->sleep_ns +=
            kind == FUNCTION_ASLEEP ? excess_total_ns(calls, node) : below[node].sleep_ns;
        parent->preempted_ns +=
            kind == FUNCTION_PREEMPTED ? excess_total_ns(calls, node) : below[node].preempted_ns;
    }
    return below;
}

struct cause find_cause(const struct slow_calls *calls, const struct catalog *catalog)
{
    AUTO_FREE uint32_t *leaders = leading_children(calls);
    AUTO_FREE struct off_cpu *off_cpu = excess_off_cpu(calls, catalog);
    struct cause cause = {CAUSE_NONE, 0, excess_total_ns(calls, 0), 0, 0};

    double leading_ns = LEADING_SHARE * cause.excess_ns;

    if (!calls->typical_calls || cause.excess_ns <= 0)
        return cause;
    while (cause.kind == CAUSE_NONE) {
        uint32_t leader = leaders[cause.node];
        double own_ns = excess_self_ns(calls, cause.node);
        double leader_ns = leader ? excess_total_ns(calls, leader) : 0;

        if (MAX(own_ns, leader_ns) < leading_ns) {
            cause.kind = CAUSE_SPREAD;
        } else if (!leader || own_ns >= leader_ns) {
            return (struct cause){CAUSE_OWN_CODE, cause.node, own_ns, 0, 0};
        } else if (is_off_cpu(kind_at(calls, catalog, leader))) {
            bool asleep = kind_at(calls, catalog, leader) == FUNCTION_ASLEEP;

            return (struct cause){asleep ? CAUSE_ASLEEP : CAUSE_PREEMPTED, cause.node, leader_ns, 0,
                                  0};
        } else {
            bool is_bystander = off_cpu[leader].preempted_ns >= BYSTANDER_SHARE * leader_ns;

            cause = (struct cause){is_bystander ? CAUSE_NONE : judge_callee(calls, leader), leader,
                                   leader_ns, 0, 0};
        }
    }
    cause.sleep_ns = off_cpu[cause.node].sleep_ns;
    cause.preempted_ns = off_cpu[cause.node].preempted_ns;
    return cause;
}

uint64_t compared_tracer_ns(const struct slow_calls *calls, const struct catalog *catalog,
                            size_t rank)
{
    const struct trace *trace = calls->trace;
    const struct whole_call *call = &calls->slowest.items[rank].call;
    const struct run *run = &trace->runs.items[trace->threads.items[call->thread].run];
    AUTO_FREE uint64_t *hooks_ps = allocate(calls->tree.nodes.count, sizeof *hooks_ps);
    uint64_t sum_ns = calls->hidden_hooks_ns;

    for (uint32_t node = calls->tree.nodes.count; node-- > 0;) {
        struct tree_sums sums = calls->compared.items[node];
        const struct hook_cost *cost =
            &run->hook_costs[node ? kind_at(calls, catalog, node)
                                  : trace->functions.items[call->function].kind];

        sum_ns += MIN((hooks_ps[node] + sums.calls * cost->inside_ps) / PS_PER_NS, sums.self_ns);
        hooks_ps[calls->tree.nodes.items[node].parent] += sums.calls * cost->outside_ps;
    }
    return trace->lens.compensate ? 0 : MIN(sum_ns, call->total_ns);
}
