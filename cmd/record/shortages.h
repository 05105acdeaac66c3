/* Tells the user, and the trace, what a run lacks because the recorder ran out of something. */
#ifndef FTR_CMD_RECORD_SHORTAGES_H
#define FTR_CMD_RECORD_SHORTAGES_H

#include "cmd/record/symbols/binaries.h"
#include "cmd/record/target/supervisor.h"
#include "utils/trace/write/writer.h"

/* Also names the binaries whose files were not found, which is no loss of calls. */
void report_unread_binaries(struct binaries *binaries, struct trace_writer *writer);
void report_untraced_processes(const struct session *session, const struct supervisor *supervisor,
                               struct trace_writer *writer);
void report_failed_write(const struct trace_writer *writer, const char *place);

#endif
