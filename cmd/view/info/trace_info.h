/* What a trace says about itself. */
#ifndef FTR_CMD_VIEW_INFO_TRACE_INFO_H
#define FTR_CMD_VIEW_INFO_TRACE_INFO_H

#include "cmd/view/text/output.h"
#include "utils/analysis/profile/profile.h"

/* `profile` is of this whole trace, and of no other. Unless `lists_all`, text cuts long lists
 * short. */
void print_trace_info(const struct output *output, enum format format, const struct trace *trace,
                      const struct profile *profile, bool lists_all);

#endif
