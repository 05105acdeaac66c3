/* Does the slow work of patching while a process still runs untouched. */
#ifndef FTR_CMD_RECORD_PATCH_PREPARATION_H
#define FTR_CMD_RECORD_PATCH_PREPARATION_H

#include "cmd/record/patch/patcher.h"

/* Makes the patch sets that its runtime will ask for. False if it is sure to have no hook. */
bool patcher_prepare(struct patcher *patcher, pid_t pid);

#endif
