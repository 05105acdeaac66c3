/*
 * The result table, which is behind text, CSV, JSON and Markdown. A view declares its columns, and
 * then adds a typed cell for every column of every row, whatever the format. The table drops the
 * cells of the columns that its format does not have, and writers.c writes the rest.
 *
 * The rows of a tree come in the order in which they are shown, each with its parent and depth.
 */
#ifndef FTR_CMD_VIEW_TABLE_TABLE_H
#define FTR_CMD_VIEW_TABLE_TABLE_H

#include "cmd/view/table/json.h"
#include "utils/base/array.h"

enum column_flag {
    NO_TEXT = 1 << FORMAT_TEXT,
    NO_CSV = 1 << FORMAT_CSV,
    NO_JSON = 1 << FORMAT_JSON,
    NO_MARKDOWN = 1 << FORMAT_MARKDOWN,
    HIDDEN = NO_TEXT | NO_CSV | NO_JSON | NO_MARKDOWN,
    /* The format leaves the column out if all of its cells are blank, zero, false or empty. */
    RARE_IN_TEXT = NO_TEXT << 4,
    RARE_IN_CSV = NO_CSV << 4,
    /* The rows are ordered by this column. Ties stay in the order in which they were added. */
    SORT_KEY = 1 << 8,
    RISING = 1 << 9,     /* its order is the other way round, so from the smallest number */
    INDENTED = 1 << 10,  /* text shows the depth of a tree's rows here */
    EXACT_KEY = 1 << 11, /* the key keeps its dashes, and gets no unit */
};

static inline unsigned only_if(bool condition)
{
    return condition ? 0 : HIDDEN;
}

struct column {
    const char *title; /* null leaves the column out of text and Markdown */
    const char *key;   /* null leaves it out of CSV and JSON; they add the unit to it */
    enum value_kind kind;
    unsigned flags;
};

enum cell_type {
    CELL_BLANK,     /* "-" or its own text; empty in CSV, and null in JSON */
    CELL_MISSING,   /* the same, but JSON leaves its key out */
    CELL_UNDEFINED, /* an average of no calls, say: a blank, but JSON has its number */
    CELL_NUMBER,
    CELL_CHANGE,
    CELL_FLAG,
    CELL_TEXT,  /* from a trace, so any bytes; of the kind VALUE_REAL, it may be a number */
    CELL_WORDS, /* our own, which need no escaping */
    CELL_JSON,
};

/* It owns its text, which is null for none, or its JSON. All zero is a blank. */
struct cell {
    enum cell_type type;
    enum value_kind kind; /* of its number; 0 for that of its column */
    enum style style;
    uint32_t depth;
    union {
        char *text;
        number_t number;
        json_t *json;
    };
};

/* All zero is an empty one for text. */
struct table {
    enum format format;
    const struct output *output;
    json_t *list; /* of the rows, in JSON */
    /* The view may set these three. */
    size_t most_rows;     /* that a SORT_KEY keeps; 0 for all */
    bool continues;       /* another table's CSV, so it has no headings */
    enum style row_style; /* of the cells that are added next */

    ARRAY(bool) is_kept;          /* for each declared column */
    ARRAY(struct column) columns; /* the kept ones, with their own title and machine key */
    ARRAY(struct cell) cells;     /* of those, row by row */
    ARRAY(size_t) widths;         /* of the kept ones in text, so far */
    size_t next;                  /* the declared column that the next cell is for */
    uint32_t last_id;             /* of a tree's rows, with that one's depth */
    uint32_t depth;
    bool has_sort_key;
    bool was_flushed;
};

/* In JSON the rows are a list under `key` in the result. */
struct table table_start(const struct result *result, const char *key);
/* Writes the rows so far, for a table that is too long to hold. It cannot sort or hide columns. */
void table_flush(struct table *table);
/* Writes the table, and frees it. */
void table_finish(struct table *table);
void table_deinit(struct table *table);

/* Declare all the columns before any cell. */
void table_add_column(struct table *table, const char *title, const char *key, enum value_kind kind,
                      unsigned flags);
/* A column that only JSON has. With an empty key, it gives its object's members to the row. */
void table_add_json_column(struct table *table, const char *key);
/* The three columns that make a tree of the rows in CSV and JSON: id, parent and depth. */
void table_add_tree_columns(struct table *table, unsigned flags);
/* Their cells. Rows count from 1, and a parent of 0 is none. */
void table_add_tree_cells(struct table *table, uint32_t parent, uint32_t depth);

/* Takes what the cell owns. */
void table_add_cell(struct table *table, struct cell *cell);
void table_add_number(struct table *table, number_t number);
/* Adds a cell of the type `instead`, unless `is_known`. */
void table_add_known(struct table *table, bool is_known, number_t number, enum cell_type instead);
/* A blank where there is nothing to divide by. */
void table_add_ratio(struct table *table, number_t part, number_t whole);
/* With a sign, and coloured: more is worse. */
void table_add_change(struct table *table, number_t change);
void table_add_flag(struct table *table, bool flag);
/* These three copy the text. */
void table_add_text(struct table *table, const char *text);
void table_add_words(struct table *table, const char *words);
void table_add_blank(struct table *table, const char *text);
/* Of json_object or json_array. Returns it to be filled, or null if the column is left out. */
json_t *table_add_json(struct table *table, json_t *(*create)(void));

/* Negative if `a` sorts first: numbers from the largest, then blanks and texts by their bytes. */
int compare_cells(const struct cell *a, const struct cell *b);

#endif
