/* A trace's entries and events as they are stored, one to a line. */
#ifndef FTR_CMD_VIEW_RAW_RECORDS_H
#define FTR_CMD_VIEW_RAW_RECORDS_H

#include "cmd/view/output.h"
#include "utils/analysis/catalog.h"

void print_raw_records(const struct output *output, struct trace *trace, enum name_style names);
void print_kernel_records(const struct output *output, struct trace *trace, enum name_style names);

#endif
