/*
 * Resource limits are meant for the program. The recorder takes as much as the hard ones allow, and
 * gives the program the limits that ftr was started with.
 */
#ifndef FTR_CMD_RECORD_TARGET_RLIMITS_H
#define FTR_CMD_RECORD_TARGET_RLIMITS_H

#include <stdbool.h>
#include <sys/resource.h>

enum { RAISED_LIMITS = 4 };

struct given_limits {
    struct rlimit all[RAISED_LIMITS];
    bool are_known;
};

/* Only the first call does anything. Call it before there is a second thread. */
void limits_raise(struct given_limits *given);
/* In the program's process, just before exec. */
void limits_restore(const struct given_limits *given);

#endif
