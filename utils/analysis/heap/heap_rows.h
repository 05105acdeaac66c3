/* A heap profile's sums by function, by line or by path, as rows or as a tree. */
#ifndef FTR_UTILS_ANALYSIS_HEAP_HEAP_ROWS_H
#define FTR_UTILS_ANALYSIS_HEAP_HEAP_ROWS_H

#include "utils/analysis/heap/heap_profile.h"
#include "utils/analysis/profile/call_tree.h"

enum heap_grouping { HEAP_BY_FUNCTION, HEAP_BY_LINE, HEAP_BY_PATH };

struct heap_row {
    /* By function or by line, its path has only that one frame. */
    const struct path_node *path;
    struct heap_sums sums;
};
typedef ARRAY(struct heap_row) heap_rows_t;

/*
 * Those that are not empty, the largest first by each of the `keys` in turn, which end with
 * HEAP_WEIGHTS. It adds paths to the profile's tree. The caller frees the rows.
 */
heap_rows_t heap_rows(struct heap_profile *profile, enum heap_grouping grouping,
                      const enum heap_measure *keys);

/* Fills an empty tree. The weight takes the place of its times, and it has no calls. */
void heap_call_tree(struct call_tree *tree, const struct heap_profile *profile,
                    enum heap_measure weight);

#endif
