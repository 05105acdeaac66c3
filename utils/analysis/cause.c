#include "utils/analysis/cause.h"

/* With less of the call's excess than this, a callee or a function's own code is one cause among
 * others. */
#define LEADING_SHARE 0.4
/* Most typical calls do not make such a call at all. */
#define RARE_CALLS 0.5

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

static void add_off_cpu(const struct slow_calls *calls, const struct catalog *catalog,
                        struct cause *cause)
{
    AUTO_FREE bool *inside = allocate(calls->tree.nodes.count, sizeof *inside);

    inside[cause->node] = true;
    for (uint32_t node = cause->node + 1; node < calls->tree.nodes.count; node++) {
        inside[node] = inside[calls->tree.nodes.items[node].parent];
        if (inside[node] && kind_at(calls, catalog, node) == FUNCTION_ASLEEP)
            cause->sleep_ns += excess_total_ns(calls, node);
        if (inside[node] && kind_at(calls, catalog, node) == FUNCTION_PREEMPTED)
            cause->preempted_ns += excess_total_ns(calls, node);
    }
}

struct cause find_cause(const struct slow_calls *calls, const struct catalog *catalog)
{
    AUTO_FREE uint32_t *leaders = leading_children(calls);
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
            cause = (struct cause){judge_callee(calls, leader), leader, leader_ns, 0, 0};
        }
    }
    add_off_cpu(calls, catalog, &cause);
    return cause;
}
