#include "utils/analysis/system/calls_in_step.h"

void calls_in_step_init(struct calls_in_step *calls, const struct trace *trace)
{
    *calls = (struct calls_in_step){
        .reader = reader_open(trace, IN_TIME_ORDER, WITH_VALUES | WITH_COUNTERS, NULL)};
}

void calls_in_step_deinit(struct calls_in_step *calls)
{
    reader_close(&calls->reader);
}

const struct call_event *calls_in_step_next(struct calls_in_step *calls, uint32_t run,
                                            uint64_t until_ns)
{
    if (!calls->is_waiting && !calls->has_ended)
        calls->has_ended = !reader_next(&calls->reader, &calls->next);
    if (calls->has_ended)
        return NULL;
    calls->is_waiting =
        calls->next.run > run || (calls->next.run == run && calls->next.time_ns > until_ns);
    return calls->is_waiting ? NULL : &calls->next;
}
