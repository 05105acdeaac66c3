/*
 * A metric is a column that is computed from a row of a profile: a time, a count, or a text that
 * says what the row is. Each is one line of a list in metrics.c, and its key for -s and -f, its
 * cells in every format, the TUI's column and its line in --help all follow from that.
 */
#ifndef FTR_CMD_VIEW_METRICS_METRICS_H
#define FTR_CMD_VIEW_METRICS_METRICS_H

#include "cmd/view/table/table.h"
#include "utils/analysis/profile/profile.h"
#include "utils/base/text.h"

/* A function's row has stats; a thread's has its start function, if any. */
struct profile_row {
    const struct profile *profile;
    const struct function *function;
    const struct function_stats *stats;
    const struct thread_stats *thread;
    bool per_run; /* sums are divided by the profile's runs */
    /* If not 0, it stands for so many branches of a graph, and `function` is the last of them. */
    uint32_t folded;
};

/* What a row must have for a column to have a value there. */
enum metric_need {
    NEED_NOTHING,
    NEED_CPU,      /* the row is not itself time off the CPU */
    NEED_MEASURED, /* compensation makes it 0 */
    NEED_CALLS,
    NEED_PERCENTILES,
    NEED_SWITCHES,
    NEED_MODE,
    NEED_COUNTER,
    NEED_ESTIMATE,
    NEED_ALL_CALLS,
};

/* What must be known of a function's calls, which under --profile it may not be. */
enum metric_basis { OF_SUMS, OF_COUNT, OF_AVERAGE, OF_EACH_TOTAL, OF_EACH_SELF };

struct metric {
    const char *key;
    const char *title;
    enum value_kind kind;
    enum metric_need need;
    number_t (*number)(const struct profile_row *row);
    char *(*text)(const struct profile_row *row); /* for VALUE_TEXT; the caller frees it */
    /* Under NEED_COUNTER and NEED_MODE, these take the place of `number`. */
    const char *counter;
    enum kernel_mode mode;
    bool of_self;
    unsigned flags; /* of its column */
    enum metric_basis basis;
};

enum table_mode { MODE_SUMS, MODE_AVG_TOTAL, MODE_AVG_SELF, MODES };

struct metric_alias {
    const char *alias;
    const char *keys[MODES]; /* the first serves for all, if it is alone */
};

struct metric_set {
    const struct metric *metrics;       /* ends with a null key */
    const struct metric_alias *aliases; /* likewise */
    const char *defaults[MODES];
    const char *diff_defaults[MODES];
    const char *always_last; /* the column that says what a row is */
    bool of_threads;
    const struct metric *rates; /* if it is of an interval, these come before `metrics` */
};

extern const struct metric_set function_metrics;
extern const struct metric_set interval_metrics; /* the functions in `top` */
extern const struct metric_set thread_metrics;
/* A node's row has only the sums in its stats, and the whole tree's time as its profile's. */
extern const struct metric_set graph_metrics;

/* The set, and if it is of functions, two columns for each counter. `profile` may be null. */
struct metric_set *metric_set_create(const struct metric_set *base, const struct profile *profile);
void metric_set_destroy(struct metric_set *set);

/* "total, self, ...", for the caller to free. */
char *metric_list(const struct metric_set *set);
enum key_use { KEY_TO_SHOW, KEY_TO_SORT_BY };

/* The caller deals with `all` and `none`, which are suggested for a mistyped key to show. */
bool metric_find(const struct metric_set *set, enum table_mode mode, enum key_use use,
                 const char *key, const struct metric **metric, struct error *error);

/* False if what the column shows was not recorded. */
bool metric_has_data(const struct metric *metric, const struct profile_row *row);
/* Also false for an average of no calls, and the like. */
bool metric_has_value(const struct metric *metric, const struct profile_row *row);
number_t metric_number(const struct metric *metric, const struct profile_row *row);

void metric_add_column(struct table *table, const struct metric *metric, unsigned flags);
void metric_add_cell(struct table *table, const struct metric *metric,
                     const struct profile_row *row);
/* Negative if `a` comes first. */
int metric_compare(const struct metric *metric, const struct profile_row *a,
                   const struct profile_row *b);

/* The keys that say in JSON which function this is. */
void function_to_json(json_t *object, const struct function *function);
/* The same of the row's function or thread, for a JSON column with an empty key. */
void add_identity_cell(struct table *table, const struct profile_row *row);

#endif
