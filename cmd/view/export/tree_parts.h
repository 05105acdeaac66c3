/*
 * A trace's call tree in bounded memory. A program can have as many paths as calls, so the tree
 * comes in parts, which add up to the whole. Most traces have one.
 */
#ifndef FTR_CMD_VIEW_EXPORT_TREE_PARTS_H
#define FTR_CMD_VIEW_EXPORT_TREE_PARTS_H

#include "cmd/view/export/locations.h"

enum { PATHS_IN_A_PART = 1 << 18 };

struct tree_reading {
    struct call_graph *graph;                           /* filled in, unless it is null */
    void (*take)(void *, const struct call_tree *part); /* may be null; after shorten_recursion */
    void *context;
    struct locations *locations; /* unless it is null, the nodes and the callers are of these */
};

/* Returns whether a recursion was shortened. */
bool read_tree_parts(struct export_job *job, struct tree_reading reading);

/* The same in two steps, for block trees that come from another pass. */
struct tree_parts {
    struct export_job *job;
    struct tree_reading reading;
    struct call_tree part;
    bool is_shortened;
};

struct tree_sink tree_parts_start(struct tree_parts *parts, struct export_job *job,
                                  struct tree_reading reading);
bool tree_parts_finish(struct tree_parts *parts);

/* The longest paths of all the parts. */
struct long_paths {
    struct call_tree tree;
    /* A path that was dropped and came back lacks up to this much. 0 if none was dropped. */
    uint64_t doubt_ns;
};

/* A `take` for read_tree_parts. Set up the tree first. */
void long_paths_add(void *paths, const struct call_tree *part);

#endif
