/*
 * The tables of `ftr query`. Each describes its columns, and has a source that reads its rows from
 * the trace, one at a time. A source knows nothing of SQLite, of sorting or of joins.
 */
#ifndef FTR_CMD_VIEW_QUERY_SCHEMA_H
#define FTR_CMD_VIEW_QUERY_SCHEMA_H

#include "cmd/view/query/conditions.h"
#include "utils/catalog/catalog.h"

enum column_trait {
    IS_SORTABLE = 1 << 0, /* it has few values, none negative, so its rows can come in its order */
    IS_SERIAL = 1 << 1,   /* it counts rows or calls */
    IS_INSTANT = 1 << 2,  /* it is a time on the trace's clock */
    MAY_BE_NULL = 1 << 3,
    IS_HIDDEN = 1 << 4,
    /* These columns tell a row from all others, whatever conditions it was read under. */
    IS_PRIMARY = 1 << 5,
};

struct sql_column {
    const char *name;
    enum datum_type type; /* a DATUM_REAL one may have integers too */
    unsigned traits;
};

/* A table's last column. */
#define ROW_ID_COLUMN                                                                              \
    {                                                                                              \
        "row_id", DATUM_INTEGER, IS_SERIAL | IS_HIDDEN | IS_PRIMARY                                \
    }

/* What all tables read. */
struct query_subject {
    const struct trace *trace;
    bool reads_kernel_blocks;
    enum name_style style;
    struct catalog catalog;
    uint32_t *indexes;
    struct name_set names;
    uint32_t *labels; /* the name of each function of the trace */
};

void query_subject_init(struct query_subject *subject, const struct trace *trace,
                        enum name_style style, bool reads_kernel_blocks);
void query_subject_deinit(struct query_subject *subject);

/* A source may leave out the other columns, and the rows that fail a condition. */
struct row_request {
    struct query_subject *subject;
    column_set_t columns;
    const conditions_t *conditions;
};

struct sql_table {
    const char *name;
    const struct sql_column *columns;
    size_t column_count;
    /* For the query planner, so it may be far off. */
    uint64_t (*guess_rows)(const struct trace *trace);
    /* The source's state, which starts as zeros. The request lasts until it is closed. */
    size_t state_size;
    void (*open)(void *state, const struct row_request *request);
    /* False at the end. The row's texts last until the next call. */
    bool (*next)(void *state, struct datum *row);
    void (*close)(void *state); /* may be null */
};

extern const struct sql_table calls_table, arguments_table, marks_table, events_table,
    functions_table, threads_table;
/* Null-terminated. */
extern const struct sql_table *const sql_tables[];

uint64_t guess_calls(const struct trace *trace);
/* "id, parent, ...", for the caller to free. */
char *list_columns(const struct sql_table *table);

#endif
