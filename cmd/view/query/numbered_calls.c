#include "cmd/view/query/numbered_calls.h"

void numbered_calls_open(struct numbered_calls *calls, const struct trace *trace, unsigned options,
                         const bool *threads)
{
    *calls = (struct numbered_calls){
        reader_open(trace, IN_FILE_ORDER, options | WITH_THREAD_ENDS, threads),
        trace->threads.count, .open_ids = allocate(trace->threads.count, sizeof *calls->open_ids)};
}

void numbered_calls_close(struct numbered_calls *calls)
{
    reader_close(&calls->reader);
    for (size_t i = 0; i < calls->thread_count; i++)
        array_free(&calls->open_ids[i]);
    free(calls->open_ids);
}
