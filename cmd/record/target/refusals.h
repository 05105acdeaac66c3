/*
 * The reasons not to attach to a process. Nothing here changes it. An error reads on from "cannot
 * attach to process N: ", and gives the cause and the remedy.
 */
#ifndef FTR_CMD_RECORD_TARGET_REFUSALS_H
#define FTR_CMD_RECORD_TARGET_REFUSALS_H

#include <sys/types.h>

#include "utils/base/error.h"

/* Whether it is a live process, of which this user may take samples. */
bool may_watch(pid_t pid, struct error *error);
/* Whether, beyond that, the runtime may be put into it. */
bool may_enter(pid_t pid, struct error *error);
/* Adds the offer of --sample, if this user can have it. Returns false, as `fail` does. */
bool offer_samples(pid_t pid, struct error *error);

#endif
