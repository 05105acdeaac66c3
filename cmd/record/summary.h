/* What `record` says when a run is over, from what the recorder's parts have counted. */
#ifndef FTR_CMD_RECORD_SUMMARY_H
#define FTR_CMD_RECORD_SUMMARY_H

#include "cmd/record/recorder.h"

/* False if the trace could not be written. */
bool summarise(const struct recorder *recorder, const struct target_program *target,
               const struct run_end *end);

#endif
