/* Finds the system calls that the runtime must know of: see libmcount/peek.h and sandbox.h. */
#ifndef FTR_CMD_RECORD_PATCH_SCREENING_H
#define FTR_CMD_RECORD_PATCH_SCREENING_H

#include "cmd/record/patch/patcher.h"

/* Fills in the request's `calls`. The study is null for a file that cannot be read. */
void screen_system_calls(struct study *study, struct patch_request *request);
/* Likewise, with the calls by which a program's own code installs a seccomp filter. */
void screen_filter_calls(struct study *study, struct patch_request *request);

#endif
