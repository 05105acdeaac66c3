/* The recorder's hot loop: the entries and exits that fit the innermost call, as nearly all do. */
#ifndef FTR_CMD_RECORD_NESTING_PLAIN_CALLS_H
#define FTR_CMD_RECORD_NESTING_PLAIN_CALLS_H

#include "cmd/record/host/timebase.h"
#include "cmd/record/nesting/tracker.h"

/* As tracker_enter and tracker_exit, up to a time. Returns the first record that it leaves them. */
const struct record *take_plain_calls(struct tracker *tracker, const struct probes *probes,
                                      const struct timebase *timebase, const struct record *next,
                                      const struct record *end, uint64_t until_ns);

#endif
