/* Names the one place that accounts for most of a call's time beyond a typical call's. */
#ifndef FTR_UTILS_ANALYSIS_EXPLAIN_CAUSE_H
#define FTR_UTILS_ANALYSIS_EXPLAIN_CAUSE_H

#include "utils/analysis/explain/slow_calls.h"
#include "utils/catalog/catalog.h"

/* With less of the excess than this, a callee or own code is one cause among others. */
#define LEADING_SHARE 0.4

enum cause_kind {
    CAUSE_NONE, /* the call is no slower than a typical one, or there is no other */
    CAUSE_EXTRA_CALLEE,
    CAUSE_MORE_CALLS,
    CAUSE_OWN_CODE,
    CAUSE_ASLEEP,
    CAUSE_PREEMPTED,
    CAUSE_SPREAD, /* over several callees of the node */
};

struct cause {
    enum cause_kind kind;
    uint32_t node; /* for time off the CPU, the function that it is in */
    double excess_ns;
    /* Of the excess in callees. */
    double sleep_ns;
    double preempted_ns;
    /* If not 0, typical calls do not come to this node, and the measure is the peers that do. */
    uint32_t fork;
    double usual_calls; /* of the node, by that measure */
};

typedef ARRAY(uint32_t) nodes_t;

enum preemption_use { WITH_PREEMPTION, WITHOUT_PREEMPTION };

/* A typical call's share of a sum over all of them. */
static inline double typical_part(const struct slow_calls *calls, uint64_t sum)
{
    return calls->typical_calls ? (double)sum / calls->typical_calls : 0;
}

double excess_total_ns(const struct slow_calls *calls, uint32_t node);
double excess_self_ns(const struct slow_calls *calls, uint32_t node);

/* The hooks' estimated part of the compared call, which has this rank. 0 once compensated. */
uint64_t compared_tracer_ns(const struct slow_calls *calls, const struct catalog *catalog,
                            size_t rank);
/* Adds the callees, one inside the other, that have the main part of the node's time. */
void follow_most_time(const struct slow_calls *calls, uint32_t node, nodes_t *path);
/* The catalog must split time off the CPU. */
struct cause find_cause(const struct slow_calls *calls, const struct catalog *catalog,
                        enum preemption_use preemption);

#endif
