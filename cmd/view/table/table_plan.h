/* Turns what the user asked of a table into its columns and its order. */
#ifndef FTR_CMD_VIEW_TABLE_TABLE_PLAN_H
#define FTR_CMD_VIEW_TABLE_TABLE_PLAN_H

#include "cmd/view/table/columns.h"

struct table_request {
    enum format format;
    enum table_mode mode;
    texts_t fields;
    texts_t sort_keys;
    size_t most_rows;
    bool source;
    bool is_diff;
    const struct profile *profile; /* if it is known yet: it brings the counters and hosts */
};

typedef ARRAY(const struct column *) columns_t;

struct table_plan {
    const struct column_set *set; /* as it was given */
    struct column_set *choice;    /* the same with the counters; its columns are the ones below */
    enum format format;
    size_t most_rows;
    columns_t shown;
    columns_t sort_keys; /* ending with a tie-break */
};

/* Call table_plan_deinit even if this fails. */
bool table_plan_init(struct table_plan *plan, const struct column_set *set,
                     const struct table_request *request, struct error *error);
const struct column *table_plan_name_column(const struct table_plan *plan);
/* The column that says what a row is stays, and stays last. */
void table_plan_show(struct table_plan *plan, const struct column *column, bool shown);
/* Also shows it. */
void table_plan_sort_by(struct table_plan *plan, const struct column *column);
/* Says on standard error how to record the kernel's columns that are shown empty, if any are. */
void note_unrecorded(const struct table_plan *plan, unsigned lacking_modes);
/* For a request that cannot be planned until the traces have been read. */
bool table_request_needs_percentiles(const struct table_request *request);
bool table_request_needs_spread(const struct table_request *request);
bool table_request_needs_measured_times(const struct table_request *request);
void table_plan_deinit(struct table_plan *plan);

#endif
