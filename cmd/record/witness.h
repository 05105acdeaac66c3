/*
 * Tells a signal sent to the recorder alone, which the program must be given, from one sent to the
 * whole process group, which it already has. Nothing in the signal says which it is, so an idle
 * process in the same group is asked whether it got the signal too.
 */
#ifndef FTR_CMD_RECORD_WITNESS_H
#define FTR_CMD_RECORD_WITNESS_H

#include <sys/types.h>

#include "utils/base/error.h"

struct witness {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/* Call it with the signals blocked, before there is a second thread. */
bool witness_init(struct witness *witness, struct error *error);
/* Once the program has started: it cannot have got the signals from before. */
void witness_forget(const struct witness *witness);
void witness_deinit(struct witness *witness);
bool witness_also_got(const struct witness *witness, int signal, pid_t sender);

void discard_pending_signals(void);

#endif
