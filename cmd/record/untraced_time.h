/* The summary's line for a run that spent most of its CPU time in code that is not traced. */
#ifndef FTR_CMD_RECORD_UNTRACED_TIME_H
#define FTR_CMD_RECORD_UNTRACED_TIME_H

#include "cmd/record/recorder.h"

/* Says where, and which option traces it. Says nothing unless the samples leave no doubt. */
void say_untraced_time(const struct recorder *recorder, const struct target_program *target);

#endif
