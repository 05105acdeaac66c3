/* A table that is filled cell by cell, and printed as aligned text, CSV or Markdown. */
#ifndef FTR_CMD_VIEW_TABLE_TABLE_H
#define FTR_CMD_VIEW_TABLE_TABLE_H

#include "cmd/view/text/output.h"
#include "utils/base/array.h"

enum value_kind {
    VALUE_TIME,
    VALUE_COUNT,
    VALUE_ID, /* a number without separators */
    VALUE_PERCENT,
    VALUE_TEXT,
};

/* Wide enough for any 64-bit count or time, and for its negative. */
typedef long double number_t;

struct cell {
    char *text;
    enum style style;
    bool is_text; /* else a number, which is aligned to the right */
};

struct table {
    enum format format;
    size_t columns;
    ARRAY(struct cell) cells; /* the headings first */
};

/* Add all the headings before any cell. `key` is for CSV, where a unit is added to it. */
void table_add_heading(struct table *table, const char *title, const char *key,
                       enum value_kind kind);
/* Text from a trace. */
void table_add_text(struct table *table, const char *text);
/* The same, as a node of a tree. */
void table_add_indented(struct table *table, size_t depth, const char *text);
/* Text of our own. */
void table_add_words(struct table *table, const char *words);
void table_add_number(struct table *table, enum value_kind kind, number_t value);
/* With a sign, and coloured: more is worse. */
void table_add_change(struct table *table, enum value_kind kind, number_t change);
/* Where there is no number: `text` in a text table, and nothing in CSV. */
void table_add_blank(struct table *table, const char *text);

/* Prints the table, and frees it. */
void table_finish(struct table *table, const struct output *output);

/* A printable text or a number, as CSV needs it written. The caller frees it. */
char *csv_cell(const char *text, bool is_text);
/* The same for any text. */
char *csv_text_cell(const char *text);

/* "total-avg" of a time is "total_avg_ns" in CSV and JSON. The caller frees it. */
char *machine_key(const char *key, enum value_kind kind);

/* Markdown that shows printable text as it is. The caller frees it. */
char *code_span(const char *text);

#endif
