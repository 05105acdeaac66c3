/*
 * Lets recordings add to one trace side by side, with none waiting for another.
 *
 * A recording locks the file that it writes. One that finds the trace locked writes to a waiting
 * file beside it. Whenever a recording has unlocked its file, it adds the unlocked waiting files to
 * the trace, unless the trace is locked. So the last to end leaves none.
 */
#ifndef FTR_CMD_RECORD_OUTPUT_APPENDING_H
#define FTR_CMD_RECORD_OUTPUT_APPENDING_H

#include "utils/base/error.h"

enum { CLAIM_FAILED = -1, CLAIM_BUSY = -2 };

/* Opens or creates a trace to add to, and locks it. Returns a descriptor or one of the above. */
int claim_trace(const char *path, struct error *error);
/* Whether a recording is writing to the file. */
bool is_being_recorded(const char *path);
/* A new name for a waiting file. The caller frees it. */
char *waiting_path_for(const char *path);
/* A run that cannot be added stays in its file. Call it with SIGXFSZ blocked. */
bool add_waiting_runs(const char *path, struct error *error);

#endif
