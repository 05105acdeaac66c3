/* How a table's cells are written in each format. Nothing from a trace comes out as markup. */
#ifndef FTR_CMD_VIEW_TABLE_WRITERS_H
#define FTR_CMD_VIEW_TABLE_WRITERS_H

#include "cmd/view/table/table.h"

/* For table.c. JSON may be written a few rows at a time. */
void write_table(const struct table *table);

struct shown_cell {
    char *text; /* for the caller to free; null in a column that is left out for being empty */
    enum style style;
    bool is_text; /* else a number, which is aligned to the right */
};
/* A cell as the table's format shows it, for the TUI too. Row 0 is the headings. */
struct shown_cell show_cell(const struct table *table, size_t row, size_t place);

/* Any text, as a cell of CSV. The caller frees it, as the next. */
char *csv_text_cell(const char *text);
/* For an argument or a result. A negative number is no formula, and stays a number. */
char *csv_value_cell(const char *text);
/* Markdown that shows printable text as it is. */
char *code_span(const char *text);

#endif
