/* The lines in which a tree is shown: each node under its parent, the heaviest first. */
#ifndef FTR_CMD_VIEW_TABLE_OUTLINE_H
#define FTR_CMD_VIEW_TABLE_OUTLINE_H

#include "utils/analysis/profile/call_tree.h"

struct outline_line {
    uint32_t node;
    uint32_t depth;       /* 0 for a child of node 0 */
    uint32_t parent_line; /* counting from 1; 0 for none */
    uint32_t folded;      /* if not 0, the line stands for this many children of `node` */
};
typedef ARRAY(struct outline_line) outline_t;

/* Clears `shown` below every node that is not shown. */
void make_outline(const struct call_tree *tree, const double *weights, bool *shown,
                  bool with_folded_lines, outline_t *lines);

#endif
