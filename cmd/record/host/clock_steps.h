/* Notices when the wall clock is set or the machine has slept: see utils/trace/read/wall_clock.h.
 */
#ifndef FTR_CMD_RECORD_HOST_CLOCK_STEPS_H
#define FTR_CMD_RECORD_HOST_CLOCK_STEPS_H

#include "utils/trace/write/writer.h"

/* CLOCK_MONOTONIC and CLOCK_REALTIME at one moment. */
struct clock_step read_wall_clock(void);
/* If the wall clock has moved away from `last`, this writes a fact and updates it. */
void note_clock_step(struct clock_step *last, struct trace_writer *writer);

#endif
