#include "utils/analysis/explain/cause.h"

#include "utils/trace/compensation.h"

/* Most typical calls do not make such a call at all. */
#define RARE_CALLS 0.5
/* With this much of its excess pre-empted, a callee only happened to be running then. */
#define BYSTANDER_SHARE 0.9
/* A call that takes this many times as long as its peers does not resemble them. */
#define PEER_FACTOR 2.0
/* Where fewer of the calls than this come, to come there at all is the news. */
#define LEAST_PEER_SHARE 0.001

struct off_cpu_share {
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

struct cause_search {
    const struct slow_calls *calls;
    const struct catalog *catalog;
    enum preemption_use preemption;
    uint32_t fork;
    /* For each node. */
    struct off_cpu_share *off_cpu; /* the excess in the time off the CPU below it */
    uint32_t *leaders;             /* its child with the greatest excess, or 0 */
};

struct usual {
    double calls;
    double total_ns;
    double self_ns;
};

/* What the call is measured by at a node, which must be the fork or below it. */
static struct usual usual_at(const struct cause_search *search, uint32_t node)
{
    const struct slow_calls *calls = search->calls;
    struct tree_sums sums =
        search->fork ? calls->peers.items[node].sums : calls->tree.nodes.items[node].sums;
    double count =
        search->fork ? calls->peers.items[search->fork].peers : MAX(calls->typical_calls, 1);

    return (struct usual){sums.calls / count, sums.total_ns / count, sums.self_ns / count};
}

static double excess_at(const struct cause_search *search, uint32_t node)
{
    return search->calls->compared.items[node].total_ns - usual_at(search, node).total_ns;
}

static double excess_preempted_ns(const struct cause_search *search, uint32_t node)
{
    return node && kind_at(search->calls, search->catalog, node) == FUNCTION_PREEMPTED
               ? excess_at(search, node)
               : search->off_cpu[node].preempted_ns;
}

/* The part of a node's excess that is to be explained. */
static double excess_in_question(const struct cause_search *search, uint32_t node)
{
    return excess_at(search, node) -
           (search->preemption == WITHOUT_PREEMPTION ? excess_preempted_ns(search, node) : 0);
}

static void measure_from(struct cause_search *search, uint32_t fork)
{
    const struct call_tree *tree = &search->calls->tree;

    search->fork = fork;
    memset(search->off_cpu, 0, tree->nodes.count * sizeof *search->off_cpu);
    memset(search->leaders, 0, tree->nodes.count * sizeof *search->leaders);
    for (uint32_t node = tree->nodes.count; node-- > 1;) {
        struct off_cpu_share *parent = &search->off_cpu[tree->nodes.items[node].parent];

        parent->sleep_ns += kind_at(search->calls, search->catalog, node) == FUNCTION_ASLEEP
                                ? excess_at(search, node)
                                : search->off_cpu[node].sleep_ns;
        parent->preempted_ns += excess_preempted_ns(search, node);
    }
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        uint32_t *leader = &search->leaders[tree->nodes.items[node].parent];

        if (!*leader || excess_in_question(search, node) > excess_in_question(search, *leader))
            *leader = node;
    }
}

static struct cause cause_at(const struct cause_search *search, enum cause_kind kind, uint32_t node,
                             double excess_ns)
{
    return (struct cause){kind, node, excess_ns, .fork = search->fork,
                          .usual_calls = usual_at(search, node).calls};
}

/* Peers come here too, and are done much sooner: so coming here is not what made the call slow. */
static bool outlasts_peers(const struct slow_calls *calls, uint32_t node)
{
    struct peer_sums peers = calls->peers.items[node];

    return peers.peers > LEAST_PEER_SHARE * calls->stats.calls &&
           calls->compared.items[node].total_ns > PEER_FACTOR * peers.sums.total_ns / peers.peers;
}

/* Its kind is CAUSE_NONE if it was called much as usual, so that the cause lies inside it. */
static struct cause judge_calls_of(struct cause_search *search, uint32_t node)
{
    const struct slow_calls *calls = search->calls;
    struct usual usual = usual_at(search, node);
    struct cause cause = cause_at(search, CAUSE_NONE, node, excess_in_question(search, node));
    double more_calls = calls->compared.items[node].calls - usual.calls;
    double working_ns = excess_at(search, node) - excess_preempted_ns(search, node);

    if (working_ns <= (1 - BYSTANDER_SHARE) * cause.excess_ns)
        return cause;
    /* Samples do not tell how often it was called. */
    if (node &&
        search->catalog->functions.items[calls->tree.nodes.items[node].function]->lacks_durations)
        return cause;
    if (usual.calls < RARE_CALLS && node != search->fork && outlasts_peers(calls, node)) {
        measure_from(search, node);
        return judge_calls_of(search, node);
    }
    if (usual.calls < RARE_CALLS)
        cause.kind = node ? CAUSE_EXTRA_CALLEE : CAUSE_NONE;
    else if (more_calls * usual.total_ns / usual.calls >= working_ns / 2)
        cause.kind = CAUSE_MORE_CALLS;
    return cause;
}

struct cause find_cause(const struct slow_calls *calls, const struct catalog *catalog,
                        enum preemption_use preemption)
{
    AUTO_FREE struct off_cpu_share *off_cpu = allocate(calls->tree.nodes.count, sizeof *off_cpu);
    AUTO_FREE uint32_t *leaders = allocate(calls->tree.nodes.count, sizeof *leaders);
    struct cause_search search = {calls, catalog, preemption, 0, off_cpu, leaders};
    struct cause cause;
    double leading_ns;

    measure_from(&search, 0);
    cause = cause_at(&search, CAUSE_NONE, 0, excess_in_question(&search, 0));
    leading_ns = LEADING_SHARE * cause.excess_ns;
    if (!calls->typical_calls || cause.excess_ns <= 0)
        return cause;
    /* The function may have called itself more often. */
    cause = judge_calls_of(&search, 0);
    while (cause.kind == CAUSE_NONE) {
        uint32_t leader = leaders[cause.node];
        double own_ns =
            calls->compared.items[cause.node].self_ns - usual_at(&search, cause.node).self_ns;
        double leader_ns = leader ? excess_in_question(&search, leader) : 0;
        bool leads_by_preemption = leader && kind_at(calls, catalog, leader) == FUNCTION_PREEMPTED;

        /* On a busy machine, slow code is also pre-empted in proportion. */
        if (leads_by_preemption && own_ns > (1 - BYSTANDER_SHARE) * (own_ns + leader_ns) &&
            own_ns + leader_ns >= leading_ns) {
            cause = cause_at(&search, CAUSE_OWN_CODE, cause.node, own_ns + leader_ns);
            cause.preempted_ns = leader_ns;
            return cause;
        }
        if (MAX(own_ns, leader_ns) < leading_ns) {
            cause.kind = CAUSE_SPREAD;
        } else if (!leader || own_ns >= leader_ns) {
            return cause_at(&search, CAUSE_OWN_CODE, cause.node, own_ns);
        } else if (is_off_cpu(kind_at(calls, catalog, leader))) {
            bool asleep = kind_at(calls, catalog, leader) == FUNCTION_ASLEEP;

            return cause_at(&search, asleep ? CAUSE_ASLEEP : CAUSE_PREEMPTED, cause.node,
                            leader_ns);
        } else {
            cause = judge_calls_of(&search, leader);
        }
    }
    cause.sleep_ns = off_cpu[cause.node].sleep_ns;
    cause.preempted_ns = preemption == WITH_PREEMPTION ? off_cpu[cause.node].preempted_ns : 0;
    return cause;
}

void follow_most_time(const struct slow_calls *calls, uint32_t node, nodes_t *path)
{
    const struct tree_sums *sums = calls->compared.items;
    AUTO_FREE uint32_t *longest_children = allocate(calls->tree.nodes.count, sizeof(uint32_t));
    uint64_t least_ns = LEADING_SHARE * sums[node].total_ns;

    for (uint32_t next = 1; next < calls->tree.nodes.count; next++) {
        uint32_t *longest = &longest_children[calls->tree.nodes.items[next].parent];

        if (sums[next].total_ns > (*longest ? sums[*longest].total_ns : least_ns))
            *longest = next;
    }
    while ((node = longest_children[node]))
        array_add(path, node);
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
    return trace->timing.compensate ? 0 : MIN(sum_ns, call->total_ns);
}
