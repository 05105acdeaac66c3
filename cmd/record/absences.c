#include "cmd/record/absences.h"

void absences_add(struct absences *absences, const struct context_switch *event)
{
    struct absence *last = absences_count(absences) ? array_last(&absences->queue) : NULL;
    bool absent = last && last->end_ns == UINT64_MAX;

    if (event->kind == SWITCH_IN) {
        if (absent)
            last->end_ns = event->time_ns;
        return;
    }
    /* Its return was lost, so there is no telling how long it was. */
    if (absent)
        absences->queue.count--;
    array_add(&absences->queue,
              {event->time_ns, UINT64_MAX,
               event->kind == SWITCH_ASLEEP ? FUNCTION_ASLEEP : FUNCTION_PREEMPTED});
}

void absences_take(struct absences *absences, struct tracker *tracker, struct probes *probes,
                   uint64_t *last_ns, uint64_t until_ns)
{
    size_t depth = tracker ? tracker->open.frames.count : 0;

    while (absences_next_ns(absences) < until_ns) {
        struct absence absence = absences->queue.items[absences->first++];

        absence.start_ns = MAX(absence.start_ns, *last_ns);
        absence.end_ns = MIN(absence.end_ns, until_ns);
        if (depth && depth < MAX_DEPTH && absence.start_ns < absence.end_ns) {
            encoder_off_cpu(&tracker->encoder, absence.start_ns, absence.end_ns,
                            probes_schedule_function(probes, absence.kind));
            *last_ns = absence.end_ns;
        }
    }
    if (absences->first && absences->first >= absences_count(absences)) {
        absences->queue.count = absences_count(absences);
        memmove(absences->queue.items, absences->queue.items + absences->first,
                absences->queue.count * sizeof *absences->queue.items);
        absences->first = 0;
    }
}

uint64_t absences_last_return_ns(const struct absences *absences)
{
    for (size_t i = absences->queue.count; i-- > absences->first;)
        if (absences->queue.items[i].end_ns != UINT64_MAX)
            return absences->queue.items[i].end_ns;
    return 0;
}
