/* Every event of a trace as a row of CSV, in the order of time. */
#ifndef FTR_CMD_VIEW_EVENT_ROWS_H
#define FTR_CMD_VIEW_EVENT_ROWS_H

#include "cmd/view/output.h"
#include "utils/analysis/catalog.h"

void print_event_rows(const struct output *output, struct trace *trace, enum name_style names);

#endif
