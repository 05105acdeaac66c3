#include "utils/analysis/heap/heap_history.h"

#include <sys/param.h>

void history_reach(struct heap_history *history, uint64_t elapsed_ns)
{
    uint64_t step = (history->run_start_ns + elapsed_ns) / history_step_ns(history);

    while (history->step < MIN(step, HISTORY_STEPS - 1))
        history->highest[++history->step] = history->now;
}

void history_change(struct heap_history *history, uint32_t function, int64_t bytes)
{
    int band = 0;

    while (band < HISTORY_BANDS - 1 && history->functions[band] != function)
        band++;
    history->now.bands[band] += bytes;
    history->now.bytes += bytes;
}

void history_note(struct heap_history *history)
{
    if (history->now.bytes > history->highest[history->step].bytes)
        history->highest[history->step] = history->now;
}
