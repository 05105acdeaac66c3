/*
 * The loan of ftrace's one top-level tracer, which alone can run function_graph. A guardian process
 * holds the settings as they were, and puts them back however the recorder ends.
 */
#ifndef FTR_CMD_RECORD_KERNEL_TRACER_LEASE_H
#define FTR_CMD_RECORD_KERNEL_TRACER_LEASE_H

#include "cmd/record/kernel/tracing_folder.h"

/* All zero holds nothing. */
struct tracer_lease {
    pid_t guardian;
    int lifeline; /* the guardian acts when this is closed */
};

/* Fails, having changed nothing, if the tracer is in use. */
bool tracer_lease_take(struct tracer_lease *lease, const struct tracing_folder *folder,
                       struct error *error);
/* Close the tracer's pipes first. False if a setting could not be restored. */
bool tracer_lease_end(struct tracer_lease *lease);

/* Only for the files that the lease restores. */
bool tracer_set(const struct tracing_folder *folder, const char *file, const char *value,
                struct error *error);

#endif
