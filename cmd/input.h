/* Opens traces for the reading commands, and tells the user what is wrong with them. */
#ifndef FTR_CMD_INPUT_H
#define FTR_CMD_INPUT_H

#include "cmd/options.h"
#include "utils/analysis/profile.h"

/* The state of all the traces that were read. */
struct health {
    bool incomplete;
    uint64_t lost;
    texts_t warnings;
};

/* Call it after the calls have been decoded. */
void health_add(struct health *health, const struct trace *trace);
/* Prints the warnings, and frees them. */
void health_report(struct health *health);

/* Several traces, folded. */
struct summed_traces {
    struct catalog catalog;
    struct profile profile;
};

/* These print the error, if any. */
bool input_open(struct trace *trace, const char *path);
bool input_sum(struct summed_traces *sum, const char *const *paths, size_t count,
               struct health *health);
void summed_traces_deinit(struct summed_traces *sum);

#endif
