/* Starts the program with the runtime preloaded, and otherwise just as ftr itself was started. */
#ifndef FTR_CMD_RECORD_TARGET_LAUNCH_H
#define FTR_CMD_RECORD_TARGET_LAUNCH_H

#include <signal.h>
#include <sys/resource.h>

#include "cmd/record/target/target.h"
#include "utils/base/error.h"

enum { EXIT_FTR_FAILED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

enum { RAISED_LIMITS = 4 };

struct given_limits {
    struct rlimit all[RAISED_LIMITS];
    bool are_known;
};

/* What ftr has changed for itself, and the program must have as ftr was given it. */
struct given_state {
    const struct given_limits *limits;
    sigset_t signal_mask;
    bool ignores_children;
};

/*
 * Resource limits are meant for the program, so the recorder takes as much as the hard ones allow.
 * Only the first call does anything.
 */
void limits_raise(struct given_limits *given);
/* Where the shell would find it; null if nowhere. The caller frees it. */
char *find_program(const char *name);

/* The target that this command would start. The caller frees its path. */
struct target_program launch_prepare(char *const *command, bool quiet);
/* Returns 0 and sets the target's pid, or the exit status that says why not. */
int launch_program(struct target_program *target, const char *session,
                   const struct given_state *given, struct error *error);

#endif
