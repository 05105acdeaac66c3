/* What a trace says about itself. */
#ifndef FTR_CMD_VIEW_INFO_TRACE_INFO_H
#define FTR_CMD_VIEW_INFO_TRACE_INFO_H

#include "cmd/view/text/output.h"
#include "utils/analysis/profile/profile.h"

/* `profile` is of this whole trace, and of no other. */
void print_trace_info(const struct output *output, enum format format, const struct trace *trace,
                      const struct profile *profile);

/* "exited with 0", "killed by SIGSEGV (Segmentation fault)". The caller frees it. */
char *describe_outcome(const struct run *run);
/* In UTC; empty for 0. The caller frees it. */
char *date_text(uint64_t date_ns);

#endif
