#include "cmd/view/query/result_rows.h"

#include <math.h>

#include "cmd/view/table/table.h"
#include "utils/base/bytes.h"
#include "utils/base/text.h"

/* The columns of text are as wide as these first rows need. */
enum { ROWS_AT_A_TIME = 4096 };

static bool has_key(const struct table *table, const char *key)
{
    array_for_each(column, &table->columns)
        if (same_text(column->key, key))
            return true;
    return false;
}

/* A JSON object would keep only one of two columns with the same name. */
static void add_column(struct table *table, const char *name, bool is_text)
{
    AUTO_FREE char *valid = valid_text(name), *key = copy_text(valid), *title = NULL;

    for (int repeats = 1; has_key(table, key); repeats++) {
        free(key);
        key = format_text("%s:%d", valid, repeats);
    }
    title = printable_text(key);
    table_add_column(table, title, key, is_text ? VALUE_TEXT : VALUE_INTEGER, EXACT_KEY);
}

/* A blob is shown in hexadecimal. The caller frees it. */
static char *text_of(sqlite3_stmt *statement, int column)
{
    const void *bytes;

    if (sqlite3_column_type(statement, column) != SQLITE_BLOB)
        return copy_text((const char *)sqlite3_column_text(statement, column) ?: "");
    bytes = sqlite3_column_blob(statement, column);
    return cursor_hex(cursor_over(bytes, sqlite3_column_bytes(statement, column)));
}

static void add_cell(struct table *table, sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    struct cell cell = {.type = CELL_BLANK};

    if (type == SQLITE_INTEGER) {
        cell = (struct cell){CELL_NUMBER, VALUE_INTEGER,
                             .number = sqlite3_column_int64(statement, column)};
    } else if (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(statement, column))) {
        cell = (struct cell){CELL_NUMBER, VALUE_REAL,
                             .number = sqlite3_column_double(statement, column)};
    } else if (type != SQLITE_NULL && table->format != FORMAT_JSON) {
        cell = (struct cell){CELL_TEXT, VALUE_REAL, .text = text_of(statement, column)};
    } else if (type != SQLITE_NULL) {
        AUTO_FREE char *text = text_of(statement, column), *valid = valid_text(text);

        /* The table would make an empty text null, which in SQL is another value. */
        cell = (struct cell){CELL_JSON, .json = allocated(json_string(valid))};
    }
    table_add_cell(table, &cell);
}

int print_result_rows(struct result *result, sqlite3_stmt *statement, int status)
{
    struct table table = table_start(result, "rows");
    int count = sqlite3_column_count(statement);

    for (int i = 0; i < count; i++) {
        int type = sqlite3_column_type(statement, i);

        add_column(&table, sqlite3_column_name(statement, i),
                   type != SQLITE_INTEGER && type != SQLITE_FLOAT);
    }
    for (size_t rows = 1; status == SQLITE_ROW && !ferror_unlocked(result->output->file); rows++) {
        for (int i = 0; i < count; i++)
            add_cell(&table, statement, i);
        if (rows % ROWS_AT_A_TIME == 0) {
            table_flush(&table);
            result_flush(result, "rows");
        }
        status = sqlite3_step(statement);
    }
    table_flush(&table);
    result_flush(result, "rows");
    table_deinit(&table);
    return status;
}
