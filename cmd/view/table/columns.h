/*
 * The columns of the reports. A column is one row of a table in columns.c, and its sort key, its
 * text, CSV and JSON and its line in --help all follow from that.
 */
#ifndef FTR_CMD_VIEW_TABLE_COLUMNS_H
#define FTR_CMD_VIEW_TABLE_COLUMNS_H

#include "cmd/view/table/json.h"
#include "utils/analysis/profile/profile.h"
#include "utils/base/text.h"

/* A function's row has stats; a thread's has its start function, if any. */
struct row {
    const struct profile *profile;
    const struct function *function;
    const struct function_stats *stats;
    const struct thread_stats *thread;
    bool per_run; /* sums are divided by the profile's runs */
};

/* What a row must have for a column to have a value there. */
enum column_need {
    NEED_NOTHING,
    NEED_CPU,      /* the row is not itself time off the CPU */
    NEED_MEASURED, /* compensation makes it 0 */
    NEED_CALLS,
    NEED_PERCENTILES,
    NEED_SWITCHES,
    NEED_MODE,
    NEED_COUNTER,
};

struct column {
    const char *key;
    const char *title;
    enum value_kind kind;
    enum column_need need;
    number_t (*number)(const struct row *row);
    char *(*text)(const struct row *row); /* for VALUE_TEXT; the caller frees it */
    /* Under NEED_COUNTER and NEED_MODE, these take the place of `number`. */
    const char *counter;
    enum kernel_mode mode;
    bool of_self;
    bool ascending;
};

enum table_mode { MODE_SUMS, MODE_AVG_TOTAL, MODE_AVG_SELF, MODES };

struct column_alias {
    const char *alias;
    const char *keys[MODES]; /* the first serves for all, if it is alone */
};

struct column_set {
    const struct column *columns;       /* ends with a null key */
    const struct column_alias *aliases; /* likewise */
    const char *defaults[MODES];
    const char *diff_defaults[MODES];
    const char *always_last; /* the column that says what a row is */
    bool of_threads;
};

extern const struct column_set function_columns;
extern const struct column_set thread_columns;
/* A node's row has only the sums in its stats, and the whole tree's time as its profile's. */
extern const struct column_set graph_columns;

/* The set, and if it is of functions, two columns for each counter. `profile` may be null. */
struct column_set *column_set_create(const struct column_set *base, const struct profile *profile);
void column_set_destroy(struct column_set *set);

#define MUTED_MARK " (muted)"
#define MUTED_NOTE "Muted: its numbers stop where it was muted; its later time is in its callers"
/* Says on standard error what the mark means, if any function has it. */
void note_muted(const struct catalog *catalog);
/* In text, a muted function's has the mark. The caller frees it. */
char *marked_label(const struct function *function, enum format format);

/* "total, self, ...", for the caller to free. */
char *column_list(const struct column_set *set);
enum key_use { KEY_TO_SHOW, KEY_TO_SORT_BY };

/* The caller deals with `all` and `none`, which are suggested for a mistyped key to show. */
bool column_find(const struct column_set *set, enum table_mode mode, enum key_use use,
                 const char *key, const struct column **column, struct error *error);

/* False if what the column shows was not recorded. */
bool column_has_data(const struct column *column, const struct row *row);
/* Also false for an average of no calls, and the like. */
bool column_has_value(const struct column *column, const struct row *row);
number_t column_number(const struct column *column, const struct row *row);

void column_add_cell(struct table *table, const struct column *column, const struct row *row);
/* Negative if `a` comes first. */
int column_compare(const struct column *column, const struct row *a, const struct row *b);

/* Every value of a row, and for a function what identifies it. */
void row_to_json(json_t *object, const struct column_set *set, const struct row *row);
void values_to_json(json_t *object, const struct column_set *set, const struct row *row);
void function_to_json(json_t *object, const struct function *function);
/* "file:line", as far as it is known, for the caller to free. */
char *function_source(const struct function *function);

#endif
