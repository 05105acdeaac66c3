/*
 * Takes over ftrace's one top-level tracer, which alone can run function_graph. A guardian process
 * holds the settings as they were, and puts them back however the recorder ends.
 */
#ifndef FTR_CMD_RECORD_KERNEL_FTRACE_GUARD_H
#define FTR_CMD_RECORD_KERNEL_FTRACE_GUARD_H

#include "cmd/record/kernel/tracing_folder.h"

/* All zero holds nothing. */
struct ftrace_guard {
    pid_t guardian;
    int pipe_end; /* the guardian acts when this is closed */
};

/* Fails, having changed nothing, if the tracer is in use. */
bool ftrace_guard_start(struct ftrace_guard *guard, const struct tracing_folder *folder,
                        struct error *error);
/* Close the tracer's pipes first. False if a setting could not be restored. */
bool ftrace_guard_end(struct ftrace_guard *guard);

/* Only for the files that the guard restores. */
bool ftrace_set(const struct tracing_folder *folder, const char *file, const char *value,
                struct error *error);

#endif
