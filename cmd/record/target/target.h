/*
 * The target is the program that is recorded. Launching it (launch.h) is one way to get one; the
 * rest of the recorder knows only what is here.
 */
#ifndef FTR_CMD_RECORD_TARGET_TARGET_H
#define FTR_CMD_RECORD_TARGET_TARGET_H

#include <sys/types.h>

#include "libmcount/abi/pool.h"
#include "utils/symbol/program.h"

struct target_program {
    char *const *command;
    char *path; /* null if it was not found */
    struct program_traits traits;
    /* Known once it runs. */
    pid_t pid;
    enum untraced_cause untraced;
};

#endif
