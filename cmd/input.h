/* Opens traces for the reading commands, and tells the user what is wrong with them. */
#ifndef FTR_CMD_INPUT_H
#define FTR_CMD_INPUT_H

#include "cmd/options/reading.h"
#include "cmd/view/metrics/column_choice.h"
#include "utils/analysis/profile/profile.h"
#include "utils/analysis/profile/tree_reading.h"

/* The state of all the traces that were read. */
struct health {
    bool incomplete;
    uint64_t lost;
    texts_t warnings; /* for warn_all, once the result has been shown */
};

/* Call it after the calls have been decoded. */
void health_add(struct health *health, const struct trace *trace);
/* For a view that adds calls up or compares them, and so would hide that the filters changed. */
void health_add_changes(struct health *health, const struct trace *trace);

/* For one trace alone. */
void warn_of_health(const struct trace *trace);

static inline struct completeness health_summary(const struct health *health)
{
    return (struct completeness){!health->incomplete, health->lost};
}

/* Says so if much of the time is the tracer's own, or went to other programs. */
void note_distortions(const struct profile *profile, bool rows_are_marked);
/* Idle threads hide the working ones, unless the table is sorted by something else than time. */
void note_sleep(const struct profile *profile, const struct column_choice *choice);

/* Says why the chosen functions, of which there is at least one, have no call to show. */
void say_not_called(const struct catalog *catalog, const bool *chosen);
/* A table without rows would look like a fault of the reader. */
void warn_if_empty(const struct trace *trace, const struct trace_choice *choice);
/* Of a trace of --heap or --locks that has no calls, it names the command that reads it. */
bool warn_if_only_resources(const struct trace *trace);
/* For whoever shows times of day, or chooses by them. */
void warn_of_rough_dates(const struct trace *trace);

/* Several traces, folded. */
struct summed_traces {
    struct catalog catalog;
    struct profile profile;
    struct call_tree *tree; /* the caller's, if it wants one */
    /* May be null. Sees each trace while it is the last, and says why if it returns false. */
    bool (*visit)(struct summed_traces *sum, void *context);
    void *context;
    /* The last trace stays open, for reading its tree again. */
    struct trace last;
    uint32_t *last_indexes; /* null if it is not open */
};

/* These print the error, if any. */
bool input_open(struct trace *trace, const char *path, struct trace_choice *choice);
/* For BLOCK_HEAP or BLOCK_LOCKS, which it must have. The filters are left to a path_finder. */
bool input_open_events(struct trace *trace, const char *path, const struct trace_choice *choice,
                       enum block_type type);
/* Says what has matched nothing; false if nothing is left. Call it after the last trace. */
bool check_filters(const struct trace_choice *choice);
/* Returns the exit status that `show` gives for the one chosen trace. Frees the choice. */
int input_show(struct trace_choice *choice, int (*show)(void *command, const struct trace *trace),
               void *command);
/* For a view that prints as it reads, and so can warn of damage only after that. */
int print_trace(const struct trace *trace, const struct view_options *view,
                void (*print)(const void *context, const struct output *,
                              const struct named_trace *),
                const void *context);
bool input_sum(struct summed_traces *sum, struct trace_choice *traces, struct health *health);
void summed_traces_deinit(struct summed_traces *sum);

/* Converting a recording is faster without its arguments and results. */
enum values_use { VALUES_UNUSED, VALUES_SHOWN };

/* The two steps of input_open, between which a command can turn to the allocations instead. */
bool input_open_unfiltered(struct trace *trace, const char *path, const struct trace_choice *choice,
                           enum values_use values);
/* It closes the trace if it fails. */
bool input_choose_calls(struct trace *trace, struct trace_choice *choice);
/* The same for the sides of a diff. A function that either has muted is hidden in both. */
bool input_open_both(struct trace *traces, const char *old, const char *new,
                     const struct trace_choice *choice);
bool input_choose_pair(struct trace *traces, struct trace_choice *choice);
/* Says so if the trace lacks such events, or the choice does not fit them. */
bool check_events(const struct trace *trace, const struct trace_choice *choice,
                  enum block_type type);

#endif
