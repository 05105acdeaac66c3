/*
 * The times that one thread was off the CPU, waiting for their place among its calls. An absence is
 * written when the record after it is known, since that may say it was a wait for the recorder.
 */
#ifndef FTR_CMD_RECORD_ABSENCES_H
#define FTR_CMD_RECORD_ABSENCES_H

#include "cmd/record/switches.h"
#include "cmd/record/tracker.h"

struct absence {
    uint64_t start_ns;
    uint64_t end_ns; /* UINT64_MAX while it lasts */
    enum function_kind kind;
};

struct absences {
    ARRAY(struct absence) queue;
    size_t first;
};

void absences_add(struct absences *absences, const struct context_switch *event);

static inline uint64_t absences_next_ns(const struct absences *absences)
{
    return absences->first < absences->queue.count ? absences->queue.items[absences->first].start_ns
                                                   : UINT64_MAX;
}

static inline size_t absences_count(const struct absences *absences)
{
    return absences->queue.count - absences->first;
}

/*
 * Takes out those that start before `until_ns`, and writes what lies between `*last_ns` and then as
 * calls, moving `*last_ns` on. With a null tracker it only takes them out.
 */
void absences_take(struct absences *absences, struct tracker *tracker, struct probes *probes,
                   uint64_t *last_ns, uint64_t until_ns);
/* The end of the last one that is over, or 0. */
uint64_t absences_last_return_ns(const struct absences *absences);

#endif
