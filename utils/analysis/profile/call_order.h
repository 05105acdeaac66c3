/* The order in which the paths of a call tree were first called. It takes a pass of its own. */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_CALL_ORDER_H
#define FTR_UTILS_ANALYSIS_PROFILE_CALL_ORDER_H

#include "utils/analysis/profile/tree_reading.h"

/* All zero is an empty one. */
struct call_order {
    ARRAY(uint32_t) ranks; /* by node, from 1 */
    uint32_t count;
};

/* Ranks the nodes that have no rank yet. Call it after each call_tree_add, with the same source. */
void call_order_add(struct call_order *order, const struct call_tree *tree,
                    struct tree_source source);

#endif
