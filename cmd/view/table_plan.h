/* Turns what the user asked of a table into its columns and its order. */
#ifndef FTR_CMD_VIEW_TABLE_PLAN_H
#define FTR_CMD_VIEW_TABLE_PLAN_H

#include "cmd/view/columns.h"

struct table_request {
    enum format format;
    enum table_mode mode;
    texts_t fields;
    texts_t sort_keys;
    size_t most_rows;
    bool source;
    bool is_diff;
};

typedef ARRAY(const struct column *) columns_t;

struct table_plan {
    const struct column_set *set;
    enum format format;
    size_t most_rows;
    columns_t shown;
    columns_t sort_keys; /* ending with a tie-break */
};

/* Call table_plan_deinit even if this fails. */
bool table_plan_init(struct table_plan *plan, const struct column_set *set,
                     const struct table_request *request, struct error *error);
bool table_plan_needs_percentiles(const struct table_plan *plan);
void table_plan_deinit(struct table_plan *plan);

#endif
