/*
 * An SQLite database in memory, whose only tables are virtual ones that read a trace. A statement
 * can read those and nothing else. It writes no file, not even a temporary one.
 */
#ifndef FTR_CMD_VIEW_QUERY_DATABASE_H
#define FTR_CMD_VIEW_QUERY_DATABASE_H

#include "cmd/view/query/plan.h"

struct database {
    sqlite3 *connection;
    struct query_subject *subject;
    ARRAY(struct plan *) plans;
    enum primary_key_use key_use;
    bool was_refused;     /* the statement would do more than read */
    size_t sorting_bytes; /* the budget of a sorted scan */
    size_t most_bytes;    /* for SQLite's own memory, and again for the indexes of joins */
    size_t index_bytes;
};

/* It must stay in place until it is closed, which it must be after a failure too. */
bool database_open(struct database *database, struct query_subject *subject, struct error *error);
/* Takes one statement that only reads. Null on failure. */
sqlite3_stmt *database_prepare(struct database *database, const char *sql, struct error *error);
/* Says why a step has failed. Returns false. */
bool database_fail(const struct database *database, struct error *error);
void database_close(struct database *database);

/* In virtual_tables.c and percentiles.c. They return SQLite's status. */
int add_virtual_tables(struct database *database);
int add_percentiles(sqlite3 *connection);

#endif
