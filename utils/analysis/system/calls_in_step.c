#include "utils/analysis/system/calls_in_step.h"

void calls_in_step_init(struct calls_in_step *calls, struct trace *trace)
{
    *calls = (struct calls_in_step){0};
    timeline_init(&calls->timeline, trace, NULL, false);
}

void calls_in_step_deinit(struct calls_in_step *calls)
{
    timeline_deinit(&calls->timeline);
}

const struct timeline_event *calls_in_step_next(struct calls_in_step *calls, uint32_t run,
                                                uint64_t until_ns)
{
    uint32_t its_run;

    if (!calls->is_waiting && !calls->has_ended)
        calls->has_ended = !timeline_next(&calls->timeline, &calls->next);
    if (calls->has_ended)
        return NULL;
    its_run = calls->timeline.trace->threads.items[calls->next.thread].run;
    calls->is_waiting = its_run > run || (its_run == run && calls->next.time_ns > until_ns);
    return calls->is_waiting ? NULL : &calls->next;
}
