/* The table of a diff. A change is new minus old, and a function that a side lacks is 0 there. */
#ifndef FTR_CMD_VIEW_DIFF_DIFF_TABLE_H
#define FTR_CMD_VIEW_DIFF_DIFF_TABLE_H

#include "cmd/view/metrics/column_choice.h"
#include "utils/analysis/diff/verdict.h"

enum sort_side { SORT_CHANGE, SORT_OLD, SORT_NEW };

/* All zero is the default: abs, no-percent, compact. */
struct diff_policy {
    bool signed_order;
    bool percent;
    bool full;
    enum sort_side sort_side;
};

/* A side without the function has a null one. */
struct diff_row {
    struct profile_row sides[SIDES];
    const struct function_verdict *verdict;
};
typedef ARRAY(struct diff_row) diff_rows_t;

/* All zero if the side has no calls of the function. */
struct profile_row side_row(const struct run_set *sides, const struct function_pair *pair,
                            enum side side);
/* Values are per run. With `by_verdict`, what changed beyond noise comes first. */
diff_rows_t diff_rows(const struct judgement *judgement, const metrics_t *sort_keys,
                      const struct diff_policy *policy, bool by_verdict, size_t most);
/* A metric takes one column, or three under the policy `full`. */
void diff_add_columns(struct table *table, const struct metric *metric,
                      const struct diff_policy *policy);
void diff_add_cells(struct table *table, const struct metric *metric, const struct diff_row *row,
                    const struct diff_policy *policy);

/* Adds the keys of a change in time, and returns the object. */
json_t *change_to_json(json_t *values, const struct change *change);
void set_gate_outcome(json_t *document, enum outcome outcome);
/* What print_verdict says, as keys of JSON. */
void set_verdicts(json_t *document, const struct judgement *judgement);
void print_diff(const struct result *result, const struct column_choice *choice,
                const struct diff_policy *policy, const struct judgement *judgement,
                bool by_verdict);

#endif
