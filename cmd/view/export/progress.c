#include "cmd/view/export/progress.h"

#include <stdio.h>
#include <unistd.h>

static void show(void *argument, uint64_t offset)
{
    struct progress *progress = argument;
    double passes;
    int percent;

    progress->passes_started += !offset;
    passes = progress->passes_started - 1 + (double)offset / progress->size;
    percent = MIN(100 * passes / progress->passes, 99);
    if (percent != progress->shown_percent)
        fprintf(stderr, "\rftr: exporting, %d%%", percent);
    progress->shown_percent = percent;
}

struct trace_watcher progress_start(struct progress *progress, uint64_t size, unsigned passes)
{
    *progress = (struct progress){size, passes, .shown_percent = -1};
    return (struct trace_watcher){isatty(STDERR_FILENO) ? show : NULL, progress};
}

void progress_stop(const struct progress *progress)
{
    if (progress->passes_started && progress->shown_percent >= 0)
        fprintf(stderr, "\r%*s\r", (int)strlen("ftr: exporting, 99%"), "");
}
