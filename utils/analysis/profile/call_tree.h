/*
 * Calls merged by their path from the outermost. Node 0 stands above all threads, and a node always
 * comes after its parent, so a loop over the array does what recursion would, at any depth.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_CALL_TREE_H
#define FTR_UTILS_ANALYSIS_PROFILE_CALL_TREE_H

#include "utils/analysis/profile/time_parts.h"
#include "utils/trace/read/walk.h"

struct tree_sums {
    uint64_t calls;
    uint64_t total_ns;
    uint64_t self_ns;
};

struct tree_node {
    uint32_t parent;
    uint32_t function; /* its index in a catalog */
    uint32_t next;     /* in its bucket */
    bool has_folded;   /* it lacks children, whose time is in its total; see tree_reading.h */
    bool is_closed;    /* merging and inverting give it no children */
    struct tree_sums sums;
};

struct call_tree {
    ARRAY(struct tree_node) nodes;
    uint32_t *buckets;
    size_t bucket_count;
    ARRAY(struct time_parts) parts; /* of each node's total, if wanted */
    /* As in a profile. */
    unsigned lacking_modes;
    bool lacks_switches;
    bool is_frozen; /* new nodes are closed */
    /* The caller may set these while the tree is empty. */
    bool wants_parts;
    bool collapses_recursion; /* see tree_reading.h */
    size_t most_paths;        /* roughly; 0 for any number */
};

void call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);

/* After nodes have been moved or taken out. */
void call_tree_rehash(struct call_tree *tree);
/* For the function below. */
uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, uint32_t function);

ALWAYS_INLINE uint32_t *call_tree_bucket(const struct call_tree *tree, uint32_t parent,
                                         uint32_t function)
{
    uint32_t mixed = parent * 0x9e3779b1U + function * 0x85ebca6bU;

    return &tree->buckets[mixed * (uint64_t)tree->bucket_count >> 32];
}

/* 0 if it is not there. */
ALWAYS_INLINE uint32_t call_tree_find_child(const struct call_tree *tree, uint32_t parent,
                                            uint32_t function)
{
    const struct tree_node *nodes = tree->nodes.items;

    for (uint32_t index = *call_tree_bucket(tree, parent, function); likely(index);
         index = nodes[index].next)
        if (likely(nodes[index].parent == parent && nodes[index].function == function))
            return index;
    return 0;
}

/* Adds the child if it is not there. */
ALWAYS_INLINE uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    uint32_t index = call_tree_find_child(tree, parent, function);

    return likely(index) ? index : call_tree_add_child(tree, parent, function);
}

/* The function's node on the path to `node`, which may be that node itself; or 0. */
static inline uint32_t call_tree_find_above(const struct call_tree *tree, uint32_t node,
                                            uint32_t function)
{
    while (node && tree->nodes.items[node].function != function)
        node = tree->nodes.items[node].parent;
    return node;
}

static inline void tree_sums_add(struct tree_sums *into, struct tree_sums from)
{
    into->calls += from.calls;
    into->total_ns += from.total_ns;
    into->self_ns += from.self_ns;
}

static inline struct tree_sums tree_sums_of(const struct call_event *leave)
{
    return (struct tree_sums){leave->call->origin == CALL_ENTERED, leave->total_ns, leave->self_ns};
}

/* Of a node's total. It is all of that in a tree without parts. */
static inline uint64_t tree_on_cpu_ns(const struct call_tree *tree, uint32_t node)
{
    uint64_t total_ns = tree->nodes.items[node].sums.total_ns;
    struct time_parts parts =
        node < tree->parts.count ? tree->parts.items[node] : (struct time_parts){0};

    return total_ns - MIN(parts.sleep_ns + parts.preempted_ns, total_ns);
}

/*
 * The tree of one block's calls, which any worker can make. Such trees add up to the trace's. A
 * call that spans blocks is counted where it ends.
 */
struct block_tree {
    struct call_tree tree;
    uint32_t node; /* of the innermost open call */
    size_t depth;  /* the greater of those at the block's two ends */
};

/* Takes those trees in the order of the file, and must destroy them. */
struct tree_sink {
    void (*take)(void *context, void *block_tree);
    void *context;
};

/* It lacks the open calls, which the next function adds. */
struct block_tree *block_tree_create(const struct call_decoder *decoder);
/* `keys` gives a node's `function` for each function of the trace. */
struct block_tree *block_tree_start(const struct call_decoder *decoder, const uint32_t *keys);
/* After this, its tree can be gone through but not searched. */
void block_tree_finish(struct block_tree *block, const struct call_decoder *decoder);
size_t block_tree_bytes(const void *block);
void block_tree_destroy(struct block_tree *block);

/* Returns the node of the caller. */
ALWAYS_INLINE uint32_t call_tree_leave(struct call_tree *tree, uint32_t node, struct tree_sums sums)
{
    tree_sums_add(&tree->nodes.items[node].sums, sums);
    return tree->nodes.items[node].parent;
}

/* Returns the node of the innermost open call after the event. */
ALWAYS_INLINE uint32_t call_tree_follow(struct call_tree *tree, uint32_t node, const uint32_t *keys,
                                        const struct call_event *event)
{
    if (event->kind == EVENT_ENTER)
        return call_tree_child(tree, node, keys[event->call->function]);
    return event->kind == EVENT_LEAVE ? call_tree_leave(tree, node, tree_sums_of(event)) : node;
}

/* `threads` is as for a reader. */
void read_block_trees(const struct trace *trace, const uint32_t *keys, const bool *threads,
                      struct tree_sink sink);

/* The same with another function to make each tree, which is given the context. */
void walk_block_trees(const struct trace *trace, void *(*fold)(void *, struct call_decoder *),
                      const void *context, const bool *threads, struct tree_sink sink);

/* Adds the nodes of `from`, without their sums. Returns where each is, for the caller to free. */
uint32_t *call_tree_graft(struct call_tree *into, const struct call_tree *from);

/* Adds the nodes, with their sums and parts. */
void call_tree_merge(struct call_tree *into, const struct call_tree *from);

/* Fills an empty tree with the chosen functions' outermost calls, and all that is below them. */
void call_tree_descend(struct call_tree *callees, const struct call_tree *tree, const bool *chosen);

/* The calls that have come up to `node`, on their way into an inverted tree at `place`. */
struct caller_path {
    uint32_t node;
    uint32_t place;
    struct tree_sums sums;
    struct time_parts parts;
};
typedef ARRAY(struct caller_path) caller_paths_t;

/* Lists the chosen functions' nodes. A call inside another of them takes its time out of that. */
void call_tree_find_chosen(const struct call_tree *tree, const bool *chosen, caller_paths_t *paths);

/* The callers of a deep recursion would otherwise take time by the square of its depth. */
enum { MOST_CALLER_LEVELS = 128 };

/*
 * Fills an empty tree with the paths that lead to the chosen functions, innermost first. Each node
 * has the part of their calls and time that came by its path; nested calls count once.
 * A path with less than `least_share` of their time is not followed further. Returns false if one
 * that is large enough goes on past MOST_CALLER_LEVELS.
 */
bool call_tree_invert(struct call_tree *callers, const struct call_tree *tree, const bool *chosen,
                      double least_share);

/* The nodes from the root down, the children of each by falling `weights`. The caller frees it. */
uint32_t *call_tree_order(const struct call_tree *tree, const double *weights);

#endif
