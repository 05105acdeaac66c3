/* Finds the system calls that the runtime must know of: see libmcount/values/values.h and
 * wrap/sandbox.c. */
#ifndef FTR_CMD_RECORD_PATCH_SYSTEM_CALLS_H
#define FTR_CMD_RECORD_PATCH_SYSTEM_CALLS_H

#include "cmd/record/patch/patcher.h"

/*
 * Fills in the request's `calls`: those that install a seccomp filter, or else those that change
 * mappings. `info` is null for a file that cannot be read.
 */
void give_system_calls(struct patch_info *info, bool of_filters, struct patch_request *request);

#endif
