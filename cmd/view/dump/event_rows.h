/* Every event of a trace as a row of CSV, in the order of time. */
#ifndef FTR_CMD_VIEW_DUMP_EVENT_ROWS_H
#define FTR_CMD_VIEW_DUMP_EVENT_ROWS_H

#include "cmd/view/text/output.h"
#include "utils/catalog/catalog.h"

/* Without the kernel's blocks, its events are those that are among the calls. */
void print_event_rows(const struct output *output, const struct named_trace *named,
                      enum name_style names, bool reads_kernel_blocks);

#endif
