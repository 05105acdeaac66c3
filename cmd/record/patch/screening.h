/* Finds the system calls that bear on reading through pointers: see libmcount/peek.h. */
#ifndef FTR_CMD_RECORD_PATCH_SCREENING_H
#define FTR_CMD_RECORD_PATCH_SCREENING_H

#include "cmd/record/patch/patcher.h"

/* Fills in the request's `calls`. The study is null for a file that cannot be read. */
void screen_system_calls(struct study *study, struct patch_request *request);

#endif
