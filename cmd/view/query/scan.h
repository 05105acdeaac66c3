/*
 * Gives the rows of a table that meet some conditions, in no order. They come from the trace or,
 * for the inner side of a join, from an index in memory.
 */
#ifndef FTR_CMD_VIEW_QUERY_SCAN_H
#define FTR_CMD_VIEW_QUERY_SCAN_H

#include "cmd/view/query/row_groups.h"

#define NO_COLUMN (-1)

struct row_index {
    int column;
    struct row_layout layout;
    struct row_groups groups;
    size_t size; /* in bytes, roughly */
};

/* Of the rows that the request gives. Null if it would take more than `most_bytes`. */
struct row_index *row_index_create(const struct sql_table *table, const struct row_request *request,
                                   int column, size_t most_bytes);
void row_index_destroy(struct row_index *index);

struct scan {
    /* The caller sets these. */
    const struct sql_table *table;
    struct row_request request;
    struct row_index *index; /* null to read the trace */

    void *source;
    struct row_group *group;
    int64_t last_key;
    struct group_reader reader;
};

/* It may be started any number of times. */
void scan_start(struct scan *scan);
bool scan_next(struct scan *scan, struct datum *row);
void scan_stop(struct scan *scan);

#endif
