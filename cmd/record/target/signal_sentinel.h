/*
 * Tells a signal sent to the recorder alone, which the program must be given, from one sent to the
 * whole process group, which it already has. Nothing in the signal says which it is, so an idle
 * process in the same group, the sentinel, is asked whether it got the signal too.
 */
#ifndef FTR_CMD_RECORD_TARGET_SIGNAL_SENTINEL_H
#define FTR_CMD_RECORD_TARGET_SIGNAL_SENTINEL_H

#include <sys/types.h>

#include "utils/base/error.h"

struct signal_sentinel {
    pid_t pid; /* 0 if there is none */
    int socket;
};

/* Call it with the signals blocked, before there is a second thread. */
bool sentinel_init(struct signal_sentinel *sentinel, struct error *error);
/* Once the program has started: it cannot have got the signals from before. */
void sentinel_forget(const struct signal_sentinel *sentinel);
/* Lets it exit meanwhile, so that sentinel_deinit need not wait. It answers no more questions. */
void sentinel_dismiss(const struct signal_sentinel *sentinel);
void sentinel_deinit(struct signal_sentinel *sentinel);
bool sentinel_also_got(const struct signal_sentinel *sentinel, int signal, pid_t sender);

void discard_pending_signals(void);

#endif
