/* A trace's entries and events as they are stored, one to a line. */
#ifndef FTR_CMD_VIEW_DUMP_RAW_RECORDS_H
#define FTR_CMD_VIEW_DUMP_RAW_RECORDS_H

#include "cmd/view/text/output.h"
#include "utils/catalog/catalog.h"

void print_raw_records(const struct output *output, const struct named_trace *named);
void print_kernel_records(const struct output *output, const struct trace *trace,
                          enum name_style names);
/* The stacks, the blocks and the events of --heap and --locks. */
void print_resource_records(const struct output *output, const struct named_trace *named);

#endif
