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

struct search {
    const struct slow_calls *calls;
    const struct catalog *catalog;
    enum preemption_use preemption;
    const struct off_cpu *off_cpu;
};

static double excess_preempted_ns(const struct search *search, uint32_t node)
{
    return node && kind_at(search->calls, search->catalog, node) == FUNCTION_PREEMPTED
               ? excess_total_ns(search->calls, node)
               : search->off_cpu[node].preempted_ns;
}

/* The part of a node's excess that is to be explained. */
static double excess_in_question(const struct search *search, uint32_t node)
{
    return excess_total_ns(search->calls, node) -
           (search->preemption == WITHOUT_PREEMPTION ? excess_preempted_ns(search, node) : 0);
}

/* For each node, its child with the greatest excess, or 0. */
static uint32_t *leading_children(const struct search *search)
{
    const struct call_tree *tree = &search->calls->tree;
    uint32_t *leaders = allocate(tree->nodes.count, sizeof *leaders);

    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        uint32_t *leader = &leaders[tree->nodes.items[node].parent];

        if (!*leader || excess_in_question(search, node) > excess_in_question(search, *leader))
            *leader = node;
    }
    return leaders;
}

/* Its kind is CAUSE_NONE if it was called much as usual, so that the cause lies inside it. */
static struct cause judge_calls_of(const struct search *search, uint32_t node)
{
    const struct slow_calls *calls = search->calls;
    struct tree_sums typical = calls->tree.nodes.items[node].sums;
    struct cause cause = {CAUSE_NONE, node, excess_in_question(search, node), 0, 0};
    double usual_calls = typical_part(calls, typical.calls);
    double more_calls = calls->compared.items[node].calls - usual_calls;
    double working_ns = excess_total_ns(calls, node) - excess_preempted_ns(search, node);

    if (working_ns <= (1 - BYSTANDER_SHARE) * cause.excess_ns)
        return cause;
    if (usual_calls < RARE_CALLS)
        cause.kind = CAUSE_EXTRA_CALLEE;
    else if (more_calls * typical.total_ns / typical.calls >= working_ns / 2)
        cause.kind = CAUSE_MORE_CALLS;
    return cause;
}

struct cause find_cause(const struct slow_calls *calls, const struct catalog *catalog,
                        enum preemption_use preemption)
{
    AUTO_FREE struct off_cpu *off_cpu = excess_off_cpu(calls, catalog);
    struct search search = {calls, catalog, preemption, off_cpu};
    AUTO_FREE uint32_t *leaders = leading_children(&search);
    struct cause cause = {CAUSE_NONE, 0, excess_in_question(&search, 0), 0, 0};
    double leading_ns = LEADING_SHARE * cause.excess_ns;

    if (!calls->typical_calls || cause.excess_ns <= 0)
        return cause;
    /* The function may have called itself more often. */
    cause = judge_calls_of(&search, 0);
    while (cause.kind == CAUSE_NONE) {
        uint32_t leader = leaders[cause.node];
        double own_ns = excess_self_ns(calls, cause.node);
        double leader_ns = leader ? excess_in_question(&search, leader) : 0;

        if (MAX(own_ns, leader_ns) < leading_ns) {
            cause.kind = CAUSE_SPREAD;
        } else if (!leader || own_ns >= leader_ns) {
            return (struct cause){CAUSE_OWN_CODE, cause.node, own_ns, 0, 0};
        } else if (is_off_cpu(kind_at(calls, catalog, leader))) {
            bool asleep = kind_at(calls, catalog, leader) == FUNCTION_ASLEEP;

            return (struct cause){asleep ? CAUSE_ASLEEP : CAUSE_PREEMPTED, cause.node, leader_ns, 0,
                                  0};
        } else {
            cause = judge_calls_of(&search, leader);
        }
    }
    cause.sleep_ns = off_cpu[cause.node].sleep_ns;
    cause.preempted_ns = preemption == WITH_PREEMPTION ? off_cpu[cause.node].preempted_ns : 0;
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
