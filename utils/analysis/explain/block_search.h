/*
 * The search for slow calls within one block, which any worker can do. It sums up the ordinary
 * calls, and hands on as *parts* the few that depend on other blocks: those that span blocks or run
 * in pieces, that may be among the slowest, or that may be the first typical one.
 */
#ifndef FTR_UTILS_ANALYSIS_EXPLAIN_BLOCK_SEARCH_H
#define FTR_UTILS_ANALYSIS_EXPLAIN_BLOCK_SEARCH_H

#include "utils/analysis/explain/slow_calls.h"
#include "utils/base/heap.h"

struct search_goal {
    size_t most;                       /* the first pass keeps this many of the slowest */
    const struct whole_call *compared; /* null in that pass */
    struct window compared_window;     /* with its time before its ring's window */
    uint32_t first_bucket;             /* of the typical calls */
    uint32_t last_bucket;
    /* search_goal_init sets the rest. */
    const struct value_name *group_by;
    const char *group; /* null if every call counts */
    struct searched_function *functions;
    ARRAY(struct early_call_entry) early_calls; /* the chosen ones, sorted */
};

struct call_extras {
    struct call_values values;
    uint64_t preempted_ns;
    uint64_t hidden_hooks_ns;
    uint64_t before_window_ns;
};

/* One call's sums, until its duration says whether they are wanted. */
struct call_sums {
    struct call_extras extras;
    ARRAY(struct tree_sums) by_node;
    ARRAY(uint32_t) touched;
};

struct node_sums {
    uint32_t node;
    struct tree_sums sums;
};

enum part_kind { PART_CHOSEN, PART_LEFT_OUT, PART_ABANDONED };

/* What one block has of a call. The times of a call's parts add up to its own. */
struct call_part {
    enum part_kind kind;
    bool goes_on;
    struct call_event event; /* its pointers are stale */
    struct open_call call;
    struct call_extras extras;
    ARRAY(struct node_sums) nodes;
    ARRAY(uint32_t) callers; /* as in a slow_call */
};

enum { SAMPLES_OF_A_BLOCK = 32 };

struct block_findings {
    uint32_t thread;
    bool ends_thread;
    ARRAY(struct call_part) parts;
    /* As in slow_calls, of the calls that are not among the parts. */
    struct call_tree tree;
    peers_t peers;
    uint64_t typical_calls;
    struct call_sample typical_samples[SAMPLES_OF_A_BLOCK];
};

void search_goal_init(struct search_goal *goal, const struct slow_calls *calls);
void search_goal_deinit(struct search_goal *goal);

struct search_worker *search_worker_create(const struct search_goal *goal);
/* Adds the calls that it has counted, and frees it. */
void search_worker_finish(struct search_worker *worker, struct slow_calls *calls);
/* A walk's `visit`, whose results are block_findings. */
void *search_block(void *worker, struct call_decoder *decoder);
size_t block_findings_bytes(const void *findings);
void block_findings_destroy(struct block_findings *findings);

static inline void call_values_free(struct call_values *values)
{
    array_free(&values->arguments);
    array_free(&values->result);
}

ALWAYS_INLINE void call_sums_add(struct call_sums *call, uint32_t node, struct tree_sums sums)
{
    struct tree_sums *into;

    array_extend(&call->by_node, node + 1);
    into = &call->by_node.items[node];
    if (!(into->calls | into->total_ns | into->self_ns) &&
        (sums.calls | sums.total_ns | sums.self_ns))
        array_add(&call->touched, node);
    tree_sums_add(into, sums);
}

ALWAYS_INLINE void call_sums_clear(struct call_sums *call)
{
    struct call_extras *extras = &call->extras;

    array_for_each(node, &call->touched)
        call->by_node.items[*node] = (struct tree_sums){0};
    call->touched.count = extras->values.arguments.count = extras->values.result.count = 0;
    extras->preempted_ns = extras->hidden_hooks_ns = extras->before_window_ns = 0;
}

void call_sums_free(struct call_sums *call);

ALWAYS_INLINE bool is_typical(const struct search_goal *goal, uint64_t total_ns)
{
    return bucket_of(total_ns) >= goal->first_bucket && bucket_of(total_ns) <= goal->last_bucket;
}

ALWAYS_INLINE bool is_peer(const struct search_goal *goal, uint64_t total_ns)
{
    return total_ns < goal->compared->total_ns / 2;
}

ALWAYS_INLINE void add_peer(struct peer_sums *peers, struct tree_sums sums)
{
    peers->peers++;
    tree_sums_add(&peers->sums, sums);
}

/* Adds a call to the peers, and to the tree if it is typical. Returns whether it is. */
ALWAYS_INLINE bool add_other_call(const struct search_goal *goal, struct call_tree *tree,
                                  peers_t *peers, uint64_t total_ns, const struct call_sums *call)
{
    if (is_peer(goal, total_ns)) {
        array_extend(peers, tree->nodes.count);
        array_for_each(node, &call->touched)
            add_peer(&peers->items[*node], call->by_node.items[*node]);
    }
    if (!is_typical(goal, total_ns))
        return false;
    array_for_each(node, &call->touched)
        tree_sums_add(&tree->nodes.items[*node].sums, call->by_node.items[*node]);
    return true;
}

#endif
