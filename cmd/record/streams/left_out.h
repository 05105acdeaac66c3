/*
 * A ring that is compacted keeps only sums of the tracer's cost in the calls that it has left out.
 * A reader takes such a cost from one step, so it is spread over the thread's time on the CPU.
 */
#ifndef FTR_CMD_RECORD_STREAMS_LEFT_OUT_H
#define FTR_CMD_RECORD_STREAMS_LEFT_OUT_H

#include "cmd/record/streams/streams.h"

/* Takes a RECORD_LEFT_OUT, with the time off the CPU before it. */
void left_out_take(struct streams *streams, struct stream *stream, uint64_t ns,
                   const struct record *record);

#endif
