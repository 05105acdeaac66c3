/* Records one run of a program, from its launch to the summary. */
#ifndef FTR_CMD_RECORD_RECORDING_H
#define FTR_CMD_RECORD_RECORDING_H

#include <stdint.h>

#include "cmd/record/counters/counters.h"
#include "cmd/record/kernel/request.h"
#include "cmd/record/output/destination.h"
#include "cmd/record/output/series.h"
#include "cmd/record/patch/choice.h"
#include "cmd/record/target/rlimits.h"
#include "cmd/record/values/requests.h"
#include "libmcount/abi/pool.h"
#include "utils/filter/muted.h"
#include "utils/filter/rules.h"

enum clock_choice { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_MONOTONIC };

struct muting_options {
    uint64_t calls; /* 0 without --auto-mute */
    uint64_t mean_ns;
    struct muted_set from;
};

struct record_options {
    char **command;
    struct filters filters;
    struct patch_choice patching;
    struct kernel_request kernel;
    struct muting_options muting;
    /* Each is 0 for none. */
    uint64_t ring_size;
    uint64_t most_snapshots;
    uint64_t duration_ns;
    uint64_t most_bytes;
    struct rotation rotation;
    uint8_t signal_actions[SIGNAL_COUNT]; /* enum action */
    struct counter_choice counters;
    struct value_requests values;
    bool drop;
    bool no_switches;
    enum clock_choice clock;
    bool quiet;
    struct given_limits limits; /* the first run fills them in */
    bool has_later_runs;        /* which need the descriptors that ftr was started with */
    bool keeps_output;          /* standard output is needed afterwards */
};

struct run_result {
    int status; /* for ftr to exit with */
    uint64_t calls;
    bool interrupted;
    bool switches_refused;
    bool lacks_output; /* despite `keeps_output` */
};

/* Prints its own errors. */
struct run_result record_run(struct record_options *options, struct destination *destination);

#endif
