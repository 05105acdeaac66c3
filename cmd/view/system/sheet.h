/* Rows that are filled once, and shown as a text table, as CSV or as a list in JSON. */
#ifndef FTR_CMD_VIEW_SYSTEM_SHEET_H
#define FTR_CMD_VIEW_SYSTEM_SHEET_H

#include "cmd/view/table/json.h"

struct sheet_column {
    const char *title; /* null to leave it out of text */
    const char *key;
    enum value_kind kind;
    bool is_rare; /* text leaves it out where it is all zero */
};

/* All zero is a blank, which is null in JSON. */
struct sheet_cell {
    bool is_number;
    number_t number;
    char *text;
    json_t *json; /* if JSON has more to say than the text */
};

struct sheet {
    const struct sheet_column *columns;
    size_t width;
    uint32_t unsupported; /* a bit for each column that the trace has no data for */
    ARRAY(struct sheet_cell) cells;
};

#define SHEET_OF(table) ((struct sheet){.columns = (table), .width = COUNT_OF(table)})

static inline struct sheet_cell number_cell(number_t number)
{
    return (struct sheet_cell){.is_number = true, .number = number};
}

/* Takes the text. */
static inline struct sheet_cell text_cell(char *text)
{
    return (struct sheet_cell){.text = text};
}

/* A blank where there is nothing to divide by. */
static inline struct sheet_cell ratio_cell(number_t part, number_t whole)
{
    return whole > 0 ? number_cell(part / whole) : (struct sheet_cell){0};
}

/* The cells of a new row, until the next is added. */
struct sheet_cell *sheet_add_row(struct sheet *sheet);
/* Leaves out the columns from `first` to `last`, unless `is_supported`. */
void sheet_support(struct sheet *sheet, size_t first, size_t last, bool is_supported);
/* The largest first. Equal rows stay in their order. Keeps at most `most`, unless that is 0. */
void sheet_rank(struct sheet *sheet, size_t column, size_t most);

/* These two free the sheet. */
void sheet_print(struct sheet *sheet, const struct output *output, enum format format);
void sheet_add_to_json(struct sheet *sheet, json_t *object, const char *key);

#endif
