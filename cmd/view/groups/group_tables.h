/* The tables of --group-by, in report and diff. Their columns are some of those of functions. */
#ifndef FTR_CMD_VIEW_GROUPS_GROUP_TABLES_H
#define FTR_CMD_VIEW_GROUPS_GROUP_TABLES_H

#include "cmd/view/diff/diff_table.h"
#include "utils/analysis/diff/group_verdicts.h"
#include "utils/analysis/values/grouping.h"

/* It must stay in place. */
struct group_columns {
    ARRAY(struct metric) metrics;
    struct metric_set set;
    struct column_choice choice;
    const struct value_name *value;
    /* A report sets these two before it compares or prints. */
    const struct profile *profile;
    struct function function;
};

/* Call group_columns_deinit even if this fails. */
bool group_columns_init(struct group_columns *columns, const struct table_request *request,
                        const struct value_name *value, struct error *error);
void group_columns_deinit(struct group_columns *columns);

/* For a struct value_groups, whose context is the columns. */
int compare_report_groups(const struct value_group *a, const struct value_group *b,
                          const void *columns);

void print_groups(const struct result *result, const struct group_columns *columns,
                  const struct value_groups *groups, bool with_rest);
void print_group_diff(const struct result *result, const struct group_columns *columns,
                      const struct diff_policy *policy, const struct group_verdicts *verdicts,
                      bool by_verdict);

/* "handle(kind=GET)". The caller frees it. */
char *group_label(const char *function, const struct value_name *value,
                  const struct value_group *group);

#endif
