/* SQLite's side of the tables: one module serves them all, and none needs to be created. */
#include "cmd/view/query/database.h"

struct virtual_table {
    sqlite3_vtab base;
    struct database *database;
    const struct sql_table *table;
};

struct table_cursor {
    sqlite3_vtab_cursor base;
    struct database *database;
    conditions_t conditions;
    struct scan scan;
    struct sorted_scan *sorted; /* null if any order will do */
    bool has_row;
    struct datum row[MOST_COLUMNS];
};

static char *declaration(const struct sql_table *table)
{
    bytes_t columns = {0}, key = {0};
    char *text;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct sql_column *column = &table->columns[i];

        bytes_put_item(&columns, ", ", column->name);
        bytes_put_text(&columns, column->type >= DATUM_NAME ? " TEXT" : " NUMERIC");
        bytes_put_text(&columns, column->traits & IS_HIDDEN ? " HIDDEN" : "");
        if (column->traits & IS_PRIMARY)
            bytes_put_item(&key, ", ", column->name);
    }
    text = format_text("CREATE TABLE x(%s, PRIMARY KEY(%s)) WITHOUT ROWID", bytes_as_text(&columns),
                       bytes_as_text(&key));
    array_free(&columns);
    array_free(&key);
    return text;
}

/* The first word is the module's name, which is the table's. */
static int connect_table(sqlite3 *connection, void *database, int count, const char *const *words,
                         sqlite3_vtab **result, char **message)
{
    const struct sql_table *const *table = sql_tables;
    struct virtual_table *virtual_table;
    AUTO_FREE char *sql = NULL;
    int status;

    (void)count, (void)message;
    while (table[1] && strcasecmp((*table)->name, words[0]) != 0)
        table++;
    sql = declaration(*table);
    status = sqlite3_declare_vtab(connection, sql);
    if (status != SQLITE_OK)
        return status;
    virtual_table = allocate(1, sizeof *virtual_table);
    *virtual_table = (struct virtual_table){.database = database, *table};
    *result = &virtual_table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int make_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const struct virtual_table *table = (struct virtual_table *)base;
    struct database *database = table->database;

    info->idxNum = database->plans.count;
    array_add(&database->plans,
              plan_create(table->table, database->subject->trace, database->key_use, info));
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    struct table_cursor *cursor = allocate(1, sizeof *cursor);

    cursor->database = ((struct virtual_table *)table)->database;
    *result = &cursor->base;
    return SQLITE_OK;
}

static void stop_cursor(struct table_cursor *cursor)
{
    if (cursor->sorted)
        sorted_scan_destroy(cursor->sorted);
    cursor->sorted = NULL;
    scan_stop(&cursor->scan);
    conditions_clear(&cursor->conditions);
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct table_cursor *cursor = (struct table_cursor *)base;

    stop_cursor(cursor);
    array_free(&cursor->conditions);
    free(cursor);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct table_cursor *cursor = (struct table_cursor *)base;

    cursor->has_row = cursor->sorted ? sorted_scan_next(cursor->sorted, cursor->row)
                                     : scan_next(&cursor->scan, cursor->row);
    return SQLITE_OK;
}

static bool add_index(struct table_cursor *cursor, struct plan *plan, sqlite3_value **values)
{
    struct database *database = cursor->database;

    plan_conditions(plan, values, true, &database->subject->names, &cursor->conditions);
    plan->index = row_index_create(plan->table, &cursor->scan.request, plan->index_column,
                                   database->most_bytes - database->index_bytes);
    conditions_clear(&cursor->conditions);
    database->index_bytes += plan->index ? plan->index->size : 0;
    return plan->index;
}

static int start_cursor(sqlite3_vtab_cursor *base, int plan_number, const char *text, int count,
                        sqlite3_value **values)
{
    struct table_cursor *cursor = (struct table_cursor *)base;
    struct database *database = cursor->database;
    struct plan *plan = database->plans.items[plan_number];

    (void)text, (void)count;
    stop_cursor(cursor);
    cursor->scan.table = plan->table;
    cursor->scan.request =
        (struct row_request){database->subject, plan->columns, &cursor->conditions};
    if (plan->has_run && !plan->index && !add_index(cursor, plan, values))
        return SQLITE_NOMEM;
    plan->has_run = true;
    cursor->scan.index = plan->index;
    plan_conditions(plan, values, false, &database->subject->names, &cursor->conditions);
    if (plan->order.layout.key_count)
        cursor->sorted = sorted_scan_create(&cursor->scan, &plan->order, database->sorting_bytes);
    else
        scan_start(&cursor->scan);
    return next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct table_cursor *)base)->has_row;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct table_cursor *cursor = (struct table_cursor *)base;
    const struct datum *datum = &cursor->row[column];

    if (unlikely(!(cursor->scan.request.columns & COLUMN_BIT(column)))) {
        sqlite3_result_error(context, "SQLite wants a column that it did not announce", -1);
    } else if (datum->type == DATUM_INTEGER) {
        sqlite3_result_int64(context, datum->number);
    } else if (datum->type == DATUM_NAME) {
        const struct name *name = cursor->database->subject->names.by_number.items[datum->number];

        sqlite3_result_text(context, name->text, name->length, SQLITE_STATIC);
    } else if (datum->type == DATUM_TEXT) {
        sqlite3_result_text(context, datum->text, -1, SQLITE_TRANSIENT);
    } else if (datum->type == DATUM_REAL) {
        sqlite3_result_double(context, datum->real);
    }
    return SQLITE_OK;
}

int add_virtual_tables(struct database *database)
{
    static const sqlite3_module module = {.xConnect = connect_table,
                                          .xBestIndex = make_plan,
                                          .xDisconnect = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = start_cursor,
                                          .xNext = next_row,
                                          .xEof = is_at_end,
                                          .xColumn = give_column};
    int status = SQLITE_OK;

    for (const struct sql_table *const *table = sql_tables; *table && status == SQLITE_OK; table++)
        status = sqlite3_create_module(database->connection, (*table)->name, &module, database);
    return status;
}
