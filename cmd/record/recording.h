/* One run of a launched program: it starts the target, gives it a recorder, and awaits its end. */
#ifndef FTR_CMD_RECORD_RECORDING_H
#define FTR_CMD_RECORD_RECORDING_H

#include <stdint.h>

#include "cmd/record/options.h"

struct run_result {
    int status; /* for ftr to exit with */
    uint64_t calls;
    bool interrupted;
    bool sched_refused;
    bool lacks_output; /* despite `keeps_output` */
};

/* Prints its own errors. */
struct run_result record_run(struct record_options *options, struct destination *destination);

#endif
