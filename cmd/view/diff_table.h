/* The table of a diff. A change is new minus old, and a function that a side lacks is 0 there. */
#ifndef FTR_CMD_VIEW_DIFF_TABLE_H
#define FTR_CMD_VIEW_DIFF_TABLE_H

#include "cmd/view/table_plan.h"
#include "utils/analysis/verdict.h"

enum sort_side { SORT_CHANGE, SORT_OLD, SORT_NEW };

/* All zero is the default: abs, no-percent, compact. */
struct diff_policy {
    bool signed_order;
    bool percent;
    bool full;
    enum sort_side sort_side;
};

/* Values are per run. With `by_verdict`, what changed beyond noise comes first. */
void print_diff(const struct output *output, const struct table_plan *plan,
                const struct diff_policy *policy, const struct judgement *judgement,
                bool by_verdict, struct completeness completeness);

#endif
