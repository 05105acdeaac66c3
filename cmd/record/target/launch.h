/* Starts the program with the runtime preloaded, and otherwise just as ftr itself was started. */
#ifndef FTR_CMD_RECORD_TARGET_LAUNCH_H
#define FTR_CMD_RECORD_TARGET_LAUNCH_H

#include <signal.h>

#include "cmd/record/target/rlimits.h"
#include "libmcount/abi/pool.h"
#include "utils/base/error.h"

enum { EXIT_FTR_FAILED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct launch {
    char *const *command;
    const char *program;          /* its path, or null */
    enum untraced_cause untraced; /* found out at the launch */
    const char *session;
    bool needs_asan;
    /* As ftr was given them. */
    const struct given_limits *limits;
    sigset_t signal_mask;
    bool ignores_children;
};

/* Where the shell would find it; null if nowhere. The caller frees it. */
char *find_program(const char *name);

/* Returns 0 and sets `pid`, or the exit status that says why not. */
int launch_program(struct launch *launch, pid_t *pid, struct error *error);

#endif
