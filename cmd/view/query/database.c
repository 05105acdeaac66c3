#include "cmd/view/query/database.h"

#include <ctype.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/base/units.h"

#define ONLY_SELECT "a query can only read the trace: write one SELECT statement"
enum { QUOTED_BYTES = 32 };

static int authorize(void *context, int action, const char *table, const char *function,
                     const char *schema, const char *view)
{
    struct database *database = context;
    /* These two would run native code. */
    bool is_safe_function = action == SQLITE_FUNCTION &&
                            strcasecmp(function, "load_extension") != 0 &&
                            strcasecmp(function, "fts3_tokenizer") != 0;

    (void)table, (void)schema, (void)view;
    if (action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ||
        is_safe_function)
        return SQLITE_OK;
    database->was_refused = true;
    return SQLITE_DENY;
}

/* The first use of a virtual table declares it, which the authorizer would take for a change. */
static int declare_table(sqlite3 *connection, const char *name)
{
    AUTO_FREE char *sql = format_text("PRAGMA table_info(%s)", name);

    return sqlite3_exec(connection, sql, NULL, NULL, NULL);
}

static int restrict_to_reading(struct database *database)
{
    sqlite3 *connection = database->connection;
    int status = declare_table(connection, "json_each") ?: declare_table(connection, "json_tree");

    for (const struct sql_table *const *table = sql_tables; *table; table++)
        status = status ?: declare_table(connection, (*table)->name);
    sqlite3_limit(connection, SQLITE_LIMIT_ATTACHED, 0);
    return status
               ?: sqlite3_exec(connection, "PRAGMA temp_store = MEMORY; PRAGMA query_only = ON", NULL, NULL, NULL)
               ?: sqlite3_set_authorizer(connection, authorize, database);
}

bool database_open(struct database *database, struct query_subject *subject, struct error *error)
{
    int status;

    *database =
        (struct database){.subject = subject,
                          .sorting_bytes = SORTING_BYTES,
                          .most_bytes = sysconf(_SC_PHYS_PAGES) / 3 * sysconf(_SC_PAGESIZE)};
    /* Only this thread uses SQLite, so its allocator needs no lock. */
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_hard_heap_limit64(database->most_bytes);
    status = sqlite3_open(":memory:", &database->connection)
                 /* Inside a shell's single quotes, people write texts in double ones. */
                 ?: sqlite3_db_config(database->connection, SQLITE_DBCONFIG_DQS_DML, true, NULL)
                 ?: add_virtual_tables(database)
                 ?: add_percentiles(database->connection) ?: restrict_to_reading(database);
    return status == SQLITE_OK || fail(error, "cannot set up SQLite: %s", sqlite3_errstr(status));
}

void database_close(struct database *database)
{
    sqlite3_close(database->connection);
    array_for_each(plan, &database->plans)
        plan_destroy(*plan);
    array_free(&database->plans);
}

bool database_fail(const struct database *database, struct error *error)
{
    if (database->was_refused)
        return fail(error, ONLY_SELECT);
    if (sqlite3_errcode(database->connection) == SQLITE_NOMEM)
        return fail(error,
                    "the query needs more than %s, a third of this machine's memory; "
                    "add a condition or a LIMIT, or read less with -r or -F",
                    size_text(database->most_bytes).text);
    return fail(error, "the query failed: %s", sqlite3_errmsg(database->connection));
}

/* It may be in a text or a comment. */
static bool has_word(const char *sql, const char *word)
{
    for (const char *found = sql; (found = strcasestr(found, word)); found++)
        if ((found == sql || !isalpha((unsigned char)found[-1])) &&
            !isalpha((unsigned char)found[strlen(word)]))
            return true;
    return false;
}

static void complain_of_table(const char *typed, struct error *error)
{
    AUTO_FREE char *names = NULL;
    bytes_t list = {0};

    for (const struct sql_table *const *table = sql_tables; *table; table++)
        bytes_put_item(&list, ", ", (*table)->name);
    names = bytes_as_text(&list);
    error_set(error, "there is no table %s; the tables are %s", typed, names);
}

static void complain_of_column(const char *sql, const char *typed, struct error *error)
{
    const char *dot = strrchr(typed, '.');
    struct suggestion suggestion = {.typed = dot ? dot + 1 : typed};

    for (const struct sql_table *const *table = sql_tables; *table; table++)
        for (size_t i = 0; has_word(sql, (*table)->name) && i < (*table)->column_count; i++)
            if (!((*table)->columns[i].traits & IS_HIDDEN))
                suggestion_offer(&suggestion, (*table)->columns[i].name);
    if (suggestion.best && strcasecmp(suggestion.best, suggestion.typed) != 0)
        error_set(error, "there is no column %s; did you mean %s? A text needs quotes", typed,
                  suggestion.best);
    else
        error_set(error, "there is no column %s; 'ftr query --help' lists them%s", typed,
                  dot ? "" : ". A text needs quotes that the shell leaves in place");
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

static void complain(const struct database *database, const char *sql, struct error *error)
{
    const char *message = sqlite3_errmsg(database->connection);
    const char *table = after_prefix(message, "no such table: ");
    const char *column = after_prefix(message, "no such column: ");
    int offset = sqlite3_error_offset(database->connection);

    if (database->was_refused || strstr(message, "may not be"))
        error_set(error, ONLY_SELECT);
    else if (table)
        complain_of_table(table, error);
    else if (column)
        complain_of_column(sql, column, error);
    else if (offset >= 0 && (size_t)offset < strlen(sql))
        error_set(error, "bad SQL: %s, at '%.*s'", message,
                  (int)MIN(strcspn(sql + offset, "\r\n"), QUOTED_BYTES), sql + offset);
    else
        error_set(error, "bad SQL: %s", message);
}

/* Blanks, comments and semicolons make none. */
static bool has_statement(const struct database *database, const char *sql)
{
    sqlite3_stmt *statement;
    bool has_one = sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL) || statement;

    sqlite3_finalize(statement);
    return has_one;
}

sqlite3_stmt *database_prepare(struct database *database, const char *sql, struct error *error)
{
    sqlite3_stmt *statement;
    const char *rest;

    database->key_use = has_word(sql, "right") || has_word(sql, "full") ? KEYS_ALWAYS
                        : has_word(sql, "or")                           ? KEYS_UNLESS_SORTED
                                                                        : KEYS_UNUSED;
    if (sqlite3_prepare_v2(database->connection, sql, -1, &statement, &rest))
        complain(database, sql, error);
    else if (!statement)
        error_set(error, "the query is empty; try 'SELECT * FROM calls LIMIT 10'");
    else if (!sqlite3_stmt_readonly(statement) || !sqlite3_column_count(statement))
        error_set(error, ONLY_SELECT);
    else if (has_statement(database, rest))
        error_set(error, "there is more after the first statement; give one at a time");
    else if (sqlite3_bind_parameter_count(statement))
        error_set(error, "the query has the parameter %s; write a value in its place",
                  sqlite3_bind_parameter_name(statement, 1) ?: "?");
    else
        return statement;
    sqlite3_finalize(statement);
    return NULL;
}
