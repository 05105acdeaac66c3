/* Records one run of a program, from its launch to the summary. */
#ifndef FTR_CMD_RECORD_RECORDING_H
#define FTR_CMD_RECORD_RECORDING_H

#include "cmd/record/destination.h"

enum clock_choice { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_MONOTONIC };

struct record_options {
    char **command;
    bool drop;
    enum clock_choice clock;
    bool quiet;
};

/* Prints its own errors. Returns the exit status; `calls` says how many are in the trace. */
int record_run(const struct record_options *options, struct destination *destination,
               unsigned long *calls);

#endif
