/* --group-by, for report and diff: reads the groups, and says what is wrong with them. */
#ifndef FTR_CMD_GROUP_BY_H
#define FTR_CMD_GROUP_BY_H

#include "cmd/options/columns.h"
#include "cmd/view/groups/group_tables.h"

/* Returns the exit status. */
int report_groups(struct table_options *options);

/* It must stay in place. */
struct group_diff {
    struct group_columns columns;
    struct value_groups groups;
    struct group_verdicts verdicts;
};

/*
 * Says why if it fails. A group that has changed becomes the judgement's headline. Call
 * group_diff_deinit in any case.
 */
bool group_diff_init(struct group_diff *diff, const struct table_options *options,
                     struct judgement *judgement, const struct trace *traces, texts_t *warnings);
void group_diff_deinit(struct group_diff *diff);

/* Says which option records it. `names` are the values that the calls have instead. */
void say_value_is_lacking(const struct group_by *by, const char *trace, const texts_t *names);

#endif
