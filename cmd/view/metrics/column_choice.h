/*
 * Which metrics a table of a profile shows, and which order its rows are in. A request is what the
 * user typed; a choice is made from it once the traces are read, since they bring the counters.
 */
#ifndef FTR_CMD_VIEW_METRICS_COLUMN_CHOICE_H
#define FTR_CMD_VIEW_METRICS_COLUMN_CHOICE_H

#include "cmd/view/metrics/metrics.h"

struct table_request {
    enum format format;
    enum table_mode mode;
    texts_t fields;
    texts_t sort_keys;
    size_t most_rows;
    bool source;
    bool is_diff;
    const struct profile *profile; /* if it is known yet: it brings the counters and hosts */
};

typedef ARRAY(const struct metric *) metrics_t;

struct column_choice {
    struct metric_set *set; /* with the counters; the lists below point into it */
    size_t most_rows;
    metrics_t shown;
    metrics_t numbers;   /* all but the texts */
    metrics_t sort_keys; /* ending with a tie-break */
};

/* Call column_choice_deinit even if this fails. */
bool column_choice_init(struct column_choice *choice, const struct metric_set *set,
                        const struct table_request *request, struct error *error);
const struct metric *column_choice_name(const struct column_choice *choice);
/* Declares a mark for the tracer's cost, the row's identity, the chosen metrics, and `muted`. */
void add_profile_columns(struct table *table, const struct column_choice *choice);
void add_profile_cells(struct table *table, const struct column_choice *choice,
                       const struct profile_row *row, bool is_marked);
/* The column that says what a row is stays, and stays last. */
void column_choice_show(struct column_choice *choice, const struct metric *metric, bool shown);
/* Also shows it. */
void column_choice_sort_by(struct column_choice *choice, const struct metric *metric);
/* Says on standard error how to record the kernel's columns that are shown empty, if any are. */
void note_unrecorded(const struct column_choice *choice, unsigned lacking_modes);
/* These two say how the traces must be read for it. */
enum stats_detail table_request_detail(const struct table_request *request);
bool table_request_needs_measured_times(const struct table_request *request);
void column_choice_deinit(struct column_choice *choice);

#endif
