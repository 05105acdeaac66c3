#include "cmd/view/export/progress.h"

#include <stdio.h>
#include <unistd.h>

static void show(void *argument, uint64_t offset)
{
    struct progress *progress = argument;
    double passes;
    int percent;

    progress->passes_done += offset <= progress->offset;
    progress->offset = offset;
    passes = progress->passes_done + (double)offset / progress->size;
    percent = MIN(100 * passes / progress->passes, 99);
    if (percent != progress->shown_percent)
        fprintf(stderr, "\rftr: exporting, %d%%", percent);
    progress->shown_percent = percent;
}

void progress_start(struct progress *progress, struct trace *trace, unsigned passes)
{
    *progress = (struct progress){MAX(trace->calls_size, 1), passes, .shown_percent = -1};
    if (isatty(STDERR_FILENO))
        trace->watcher = (struct trace_watcher){show, progress};
}

void progress_stop(const struct progress *progress, struct trace *trace)
{
    if (trace->watcher.notify && progress->shown_percent >= 0)
        fprintf(stderr, "\r%*s\r", (int)strlen("ftr: exporting, 99%"), "");
    trace->watcher = (struct trace_watcher){0};
}
