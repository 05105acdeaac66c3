/*
 * A function's slowest calls, and one of them beside a typical call, path by path. The typical call
 * is the mean of those between the 40th and the 60th percentile. Of a recursive function, only the
 * outermost calls count. The call's peers are those that took under half as long: where it takes a
 * path that typical calls do not, it can be compared with the peers that do.
 *
 * With `group_by`, the calls that it is compared with are only those that have the same value.
 *
 * A muted function is part of its caller here, since only the earliest calls would show it.
 */
#ifndef FTR_UTILS_ANALYSIS_EXPLAIN_SLOW_CALLS_H
#define FTR_UTILS_ANALYSIS_EXPLAIN_SLOW_CALLS_H

#include "utils/analysis/profile/call_tree.h"
#include "utils/analysis/profile/stats.h"
#include "utils/analysis/values/grouping.h"
#include "utils/trace/read/pieces.h"

enum { MOST_CALLERS = 64 };

/* Lists of fields, which are empty where none were recorded. */
struct call_values {
    bytes_t arguments;
    bytes_t result;
};

struct slow_call {
    struct whole_call call;
    struct call_values values;
    uint64_t before_window_ns; /* the part of its total that came before its ring's window */
    uint64_t preempted_ns;
    bool finished;
    uint32_t callers[MOST_CALLERS]; /* innermost first, by their index in the catalog */
    size_t caller_count;
    size_t depth; /* how many callers it had */
};

/* Since `origin_ns`, and with the part before its window. */
static inline uint64_t slow_call_start_ns(const struct slow_call *slow, uint64_t origin_ns)
{
    return slow->call.start_ns - MIN(origin_ns + slow->before_window_ns, slow->call.start_ns);
}

struct peer_sums {
    uint64_t peers; /* that came to this node */
    struct tree_sums sums;
};
typedef ARRAY(struct peer_sums) peers_t;

struct call_sample {
    uint32_t thread;
    uint64_t start_ns;
    uint64_t end_ns;
};
typedef ARRAY(struct call_sample) call_samples_t;

struct slow_calls {
    const struct trace *trace;
    const uint32_t *indexes;
    const bool *chosen;                /* by index in the catalog */
    const struct value_name *group_by; /* may be null */

    char *group; /* of the compared call; from then on `stats` are of that group */
    struct function_stats stats;
    bool is_recursive;
    bool has_muting; /* of any function */
    bool has_samples;
    /* The longest that is no call here, as its entry is not: its time so far as it is seen. */
    uint64_t left_out_ns;
    bool left_out_is_inherited;      /* else it started before the range */
    ARRAY(struct slow_call) slowest; /* slowest first */

    /* Node 0 is the function. The nodes' sums are of all the typical calls together. */
    struct call_tree tree;
    uint64_t typical_calls;
    struct call_values typical_values; /* of the first of them */
    call_samples_t typical_samples;    /* a few from each block */
    ARRAY(struct tree_sums) compared;  /* for each node, of the one call */
    peers_t peers;                     /* for each node */
    uint64_t hidden_hooks_ns;          /* in that call, of the calls that filters have taken out */
};

/* Set the first four members, and the rest to zero. */
void slow_calls_find(struct slow_calls *calls, size_t most);
/* Fills in the tree, for one of `slowest`. */
void slow_calls_compare(struct slow_calls *calls, size_t rank);
/* Whether it belongs with the compared call. All do until that is chosen. */
bool is_in_group(const struct slow_calls *calls, const struct call_values *values);
void slow_calls_deinit(struct slow_calls *calls);

#endif
