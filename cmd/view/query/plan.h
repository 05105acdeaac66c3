/*
 * How one use of a table in a statement is read: which of SQLite's constraints are taken as
 * conditions, which column a join looks rows up by, and whether the rows come sorted.
 */
#ifndef FTR_CMD_VIEW_QUERY_PLAN_H
#define FTR_CMD_VIEW_QUERY_PLAN_H

#include "cmd/view/query/sorted_scan.h"
#include "cmd/view/query/sqlite.h"

struct constraint {
    int column;
    int operation; /* SQLITE_INDEX_CONSTRAINT_EQ and so on */
    bool is_list;
    bool is_literal; /* else its value may be another each time that the table is read */
};

struct plan {
    const struct sql_table *table;
    ARRAY(struct constraint) constraints; /* as xFilter gets their values */
    column_set_t columns;
    int index_column;
    struct sort_order order; /* without keys if any order will do */
    /* A plan that is run a second time is the inner side of a join, and gets an index. */
    bool has_run;
    struct row_index *index;
};

/* SQLite does not announce that it will ask for the primary key, which is costly to keep. */
enum primary_key_use {
    KEYS_UNUSED,
    KEYS_UNLESS_SORTED, /* it may unite the rows of the branches of an OR */
    KEYS_ALWAYS,        /* it may note the rows that a RIGHT or FULL JOIN has matched */
};

/* Answers xBestIndex. */
struct plan *plan_create(const struct sql_table *table, const struct trace *trace,
                         enum primary_key_use key_use, sqlite3_index_info *info);
void plan_destroy(struct plan *plan);

/* Adds those that the values of xFilter make. */
void plan_conditions(const struct plan *plan, sqlite3_value **values, bool only_literals,
                     struct name_set *names, conditions_t *conditions);

#endif
