/* A percentage on standard error, if that is a terminal, while the calls of a trace are read. */
#ifndef FTR_CMD_VIEW_EXPORT_PROGRESS_H
#define FTR_CMD_VIEW_EXPORT_PROGRESS_H

#include "utils/trace/read/trace.h"

struct progress {
    uint64_t size;
    unsigned passes;
    unsigned passes_started;
    int shown_percent; /* -1 before the first */
};

/* `passes` is how often the calls of a file of this size will be read, at most. */
struct trace_watcher progress_start(struct progress *progress, uint64_t size, unsigned passes);
/* Wipes the line. */
void progress_stop(const struct progress *progress);

#endif
