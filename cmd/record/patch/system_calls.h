/* Finds the system calls that the runtime must know of: see libmcount/peek.h and sandbox.h. */
#ifndef FTR_CMD_RECORD_PATCH_SYSTEM_CALLS_H
#define FTR_CMD_RECORD_PATCH_SYSTEM_CALLS_H

#include "cmd/record/patch/patcher.h"

/* Fills in the request's `calls`. The info is null for a file that cannot be read. */
void scan_system_calls(struct patch_info *info, struct patch_request *request);
/* Likewise, with the calls by which a program's own code installs a seccomp filter. */
void scan_filter_calls(struct patch_info *info, struct patch_request *request);

#endif
