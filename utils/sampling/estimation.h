/*
 * Makes one profile of a recording's timed calls and its samples. It copies the trace to a
 * temporary file, with the samples as inherited calls (placing.h), and reads that from then on. So
 * filters, ranges and every view work as they do for any trace.
 */
#ifndef FTR_UTILS_SAMPLING_ESTIMATION_H
#define FTR_UTILS_SAMPLING_ESTIMATION_H

#include "utils/trace/read/trace.h"

/* Call it before a filter is added. Without samples of --profile, or on failure, it changes
 * nothing. `finest` asks for inlined functions as frames, or for those and lines. */
bool trace_add_estimates(struct trace *trace, enum frame_kind finest, struct error *error);
/* Opens such a profile again, unfiltered and with its lines, even if its file has been replaced. */
bool trace_open_lines(struct trace *lines, const struct trace *profile, struct error *error);

#endif
