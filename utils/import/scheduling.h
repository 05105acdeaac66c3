/* Writes perf's records of switches and tasks as kernel events, as a recording has by default. */
#ifndef FTR_UTILS_IMPORT_SCHEDULING_H
#define FTR_UTILS_IMPORT_SCHEDULING_H

#include "utils/import/tasks.h"
#include "utils/trace/write/writer.h"

/* The records are in the order of time, and `tasks` has had them all. The run ends at `end_ns`. */
void write_scheduling(struct trace_writer *writer, const perf_records_t *records,
                      struct tasks *tasks, uint64_t end_ns);

#endif
