/* What other viewers want of a call tree: its paths one by one, and the calls between functions. */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_PATHS_H
#define FTR_UTILS_ANALYSIS_PROFILE_PATHS_H

#include "utils/analysis/profile/call_tree.h"

/* Goes into and out of every node but the root, depth first, the longest total first. */
struct traversal {
    const struct call_tree *tree;
    uint32_t *order;
    size_t next;
    ARRAY(uint32_t) path; /* the nodes from the outermost to this one */
    uint32_t index;
    const struct tree_node *node;
    bool entering;
};

void traversal_init(struct traversal *traversal, const struct call_tree *tree);
/* False at the end, where it has freed the traversal. */
bool traversal_next(struct traversal *traversal);

/* The total time of each node, for the caller to free. */
double *path_totals(const struct call_tree *tree);
/* Sets those from the self times. */
void total_up(struct call_tree *tree);
/* The greatest weight that there is no room for, or -1. */
double weight_left_out(const double *weights, size_t count, size_t room);

bool is_deeper_than(const struct call_tree *tree, size_t levels);

/* Writing every path of a deep recursion would take space by the square of its depth. */
enum { DEEPEST_PATH = 512 };

/*
 * Below DEEPEST_PATH, takes out of each path the callers that it has already. Every function keeps
 * its calls, self time and total time. Returns whether the tree was that deep.
 */
bool shorten_recursion(struct call_tree *tree, size_t function_count);

#define NO_CALLER UINT32_MAX

struct call_edge {
    uint32_t caller;
    uint32_t callee;
    uint64_t calls;
    uint64_t total_ns; /* nested calls along this same edge count once */
    /* Of the calls that are inside no other of the callee. These add up to its total time. */
    uint64_t outermost_ns;
};

struct call_graph {
    ARRAY(struct call_edge) edges; /* the longest first, once it is finished */
    struct tree_sums *functions;
    size_t function_count;
    uint64_t total_ns;
    struct map open_edges;
};

void call_graph_init(struct call_graph *graph, size_t function_count);
/* If the nodes are parts of functions, `functions` has that of each part, and callers are parts. */
void call_graph_add(struct call_graph *graph, const struct call_tree *tree,
                    const uint32_t *functions);
void call_graph_finish(struct call_graph *graph);
void call_graph_deinit(struct call_graph *graph);

#endif
