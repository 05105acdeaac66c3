/* All that the user has asked of a recording. The recorder hands each part its own share. */
#ifndef FTR_CMD_RECORD_OPTIONS_H
#define FTR_CMD_RECORD_OPTIONS_H

#include "cmd/record/control/muting.h"
#include "cmd/record/counters/counters.h"
#include "cmd/record/kernel/request.h"
#include "cmd/record/output/feed.h"
#include "cmd/record/output/series.h"
#include "cmd/record/patch/choice.h"
#include "cmd/record/resources/request.h"
#include "cmd/record/target/launch.h"

enum clock_choice { CLOCK_CHOICE_AUTO, CLOCK_CHOICE_MONOTONIC };

struct record_options {
    char **command;      /* null with a pid */
    pid_t pid;           /* to attach to, or 0 */
    bool takes_children; /* that it has already */
    bool only_samples;   /* so nothing is put into it */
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
    struct feed_options feed;
    uint8_t signal_actions[SIGNAL_COUNT]; /* enum action */
    struct counter_choice counters;
    struct value_requests values;
    struct resource_request resources;
    bool is_profile;
    bool prefers_profile; /* where no functions are chosen */
    bool drop;
    bool no_sched;
    enum clock_choice clock;
    bool quiet;
    struct given_limits limits; /* the first run fills them in */
    bool has_later_runs;        /* which need the descriptors that ftr was started with */
    bool keeps_output;          /* standard output is needed afterwards */
};

#endif
