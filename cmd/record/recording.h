/* Records one run of a program, from its launch to the summary. */
#ifndef FTR_CMD_RECORD_RECORDING_H
#define FTR_CMD_RECORD_RECORDING_H

#include <stdint.h>

#include "cmd/record/destination.h"
#include "cmd/record/kernel/request.h"
#include "cmd/record/patch/choice.h"
#include "utils/analysis/rules.h"

enum clock_choice { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_MONOTONIC };

struct record_options {
    char **command;
    struct filters filters;
    struct patch_choice patching;
    struct kernel_request kernel;
    bool drop;
    bool no_switches;
    enum clock_choice clock;
    bool quiet;
};

struct run_result {
    int status; /* for ftr to exit with */
    uint64_t calls;
    bool interrupted;
    bool switches_refused;
};

/* Prints its own errors. */
struct run_result record_run(struct record_options *options, struct destination *destination);

#endif
