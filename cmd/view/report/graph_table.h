/* A call tree as a table: each node under its parent, heaviest first, with small ones folded. */
#ifndef FTR_CMD_VIEW_REPORT_GRAPH_TABLE_H
#define FTR_CMD_VIEW_REPORT_GRAPH_TABLE_H

#include "cmd/view/metrics/column_choice.h"
#include "utils/analysis/profile/call_tree.h"
#include "utils/analysis/profile/profile.h"

struct graph_request {
    double least_percent; /* of the whole tree's time, or of the part of it that is sorted by */
    const struct column_choice *choice; /* of graph_metrics */
    const uint32_t *ranks; /* by node: an order that takes the place of the sort keys; or null */
    bool is_of_callers;    /* so every line has times of the function at its root */
    bool is_of_sites;      /* those callers are rows of FRAME_SITE */
};

/* Whether branches are sorted, and so folded, by a part of their time. */
bool graph_is_by_part(const struct column_choice *choice);

struct graph_remarks {
    bool has_marks;     /* of a function that is mostly the tracer's cost, going by the profile */
    uint64_t folded_ns; /* the longest row that lacks branches, as the tree has folded them; or 0 */
};

struct graph_remarks print_graph(const struct result *result, const struct graph_request *request,
                                 const struct call_tree *tree, const struct catalog *catalog,
                                 const struct profile *profile);

#endif
