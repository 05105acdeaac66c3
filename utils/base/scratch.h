/* Temporary files. */
#ifndef FTR_UTILS_BASE_SCRATCH_H
#define FTR_UTILS_BASE_SCRATCH_H

#include "utils/base/error.h"

/* A file in $TMPDIR that has no name, so nothing is left of it. Returns its descriptor, or -1. */
int open_scratch_file(struct error *error);

#endif
