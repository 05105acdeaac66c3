/*
 * The *path* of an allocation or a lock is the program's own functions in its stack, inlined ones
 * included. The C, C++ and Rust libraries are left out of it. So are the system's other libraries
 * at its inner end, where the program has called them. The last function of a path is then the one
 * that the event belongs to. --libraries keeps those. A stack with nothing of the program's stays
 * whole.
 *
 * -F and -N choose events by any function of the stack. -H and -L take functions out of the path,
 * and -D cuts it short, so that the event belongs to a caller.
 */
#ifndef FTR_UTILS_ANALYSIS_STACKS_PATHS_H
#define FTR_UTILS_ANALYSIS_STACKS_PATHS_H

#include "utils/analysis/stacks/stacks.h"
#include "utils/filter/rules.h"
#include "utils/trace/resources/event.h"

/* Of an event without a stack, or with all of it hidden. It is the root, and has no frame. */
enum { EMPTY_PATH = 0 };

struct path_node {
    struct rb_node node;
    struct path_frame frame; /* the last; it has an offset only if it has no line */
    uint32_t index;
    uint32_t parent; /* always a lower index */
    uint32_t length;
    uint32_t without_lines; /* 0 until it is asked for */
};

/*
 * Each path once, with every path that it starts with. Paths that differ in a line are two. It has
 * its own texts, so it outlives the traces, and can serve all those of one catalog.
 */
struct path_tree {
    ARRAY(struct path_node *) nodes;
    struct rb_tree by_frame;
    struct rb_tree files;
};

void path_tree_init(struct path_tree *tree);
void path_tree_deinit(struct path_tree *tree);
uint32_t path_extend(struct path_tree *tree, uint32_t path, struct path_frame frame);
/* The one that stands for all paths with the same functions. It may be a new node. */
uint32_t path_without_lines(struct path_tree *tree, uint32_t path);
void path_frames(const struct path_tree *tree, uint32_t path, path_t *frames);

struct event_path {
    uint32_t path;
    bool is_kept;            /* by -F, -N, --tid and --thread; it has its path either way */
    bool goes_on_in_library; /* one of the system's, which the path leaves out */
};

/* Finds the paths of one trace's events. A stack that it has met costs one look-up in an array. */
struct path_finder {
    struct stacks stacks;
    struct path_tree *tree;
    struct rule_table rules; /* by the catalog's indexes */
    bool *keeps_thread;
    struct known_stack **known; /* for each run, of each of its entries */
    ARRAY(const struct stack_entry *) pending;
    path_t frames;
};

/* Adds the trace's functions to the catalog. Name them after this. `filters` notes its matches. */
void path_finder_init(struct path_finder *finder, const struct trace *trace,
                      struct catalog *catalog, struct path_tree *tree, struct filters *filters);
void path_finder_deinit(struct path_finder *finder);
/* It uses only the event's stack and thread. */
struct event_path path_of_event(struct path_finder *finder, const struct run *run,
                                const struct resource_event *event);

/* The first of the filters that has no meaning for paths, as in "-t"; or null. */
const char *filter_unfit_for_paths(const struct filters *filters);

#endif
