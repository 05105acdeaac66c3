/*
 * The times that one thread was away from its own code, in the kernel or off the CPU, waiting for
 * their place among its calls. An absence is written when the record after it is known, since that
 * may say it was a wait for the recorder. None is left open between two records.
 */
#ifndef FTR_CMD_RECORD_ABSENCES_H
#define FTR_CMD_RECORD_ABSENCES_H

#include "cmd/record/kernel/functions.h"
#include "cmd/record/tracker.h"

struct absence {
    uint64_t start_ns;
    uint64_t end_ns;                  /* UINT64_MAX while it lasts */
    struct kernel_function *function; /* null for a mark */
    union {
        int64_t result;
        bytes_t *mark;
    };
    uint16_t depth; /* how many absences it is inside */
    uint16_t flags; /* enum kernel_flag */
    bool ended;     /* its end was seen */
    bool doubtful;
};

struct open_absence {
    uint64_t number; /* counts all that the thread has had */
    size_t level;
};

/* A time for which the tracer held up a child that the thread was waiting for. */
struct delay {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct absences {
    ARRAY(struct absence) queue; /* by their starts */
    size_t first;
    uint64_t removed; /* from the front of the queue */
    ARRAY(struct open_absence) open;
    uint64_t last_return_ns;    /* the end of the last one that is over, or 0 */
    ARRAY(struct delay) delays; /* by their ends */
    size_t delays_taken;
};

/* `level` is the frame's place in its stack of modes, from 1. */
void absences_enter(struct absences *absences, const struct mode_frame *frame, size_t level,
                    struct kernel_function *function);
void absences_leave(struct absences *absences, const struct mode_frame *frame, size_t level,
                    uint64_t end_ns);
void absences_mark(struct absences *absences, uint64_t time_ns, const bytes_t *note);
void absences_add_delay(struct absences *absences, uint64_t start_ns, uint64_t end_ns);
/* Takes out the delays up to `until_ns`, and writes what lies after `*last_ns` as stalls. */
void absences_take_delays(struct absences *absences, struct tracker *tracker, uint64_t *last_ns,
                          uint64_t until_ns);
void absences_deinit(struct absences *absences);

static inline uint64_t absences_next_ns(const struct absences *absences)
{
    return absences->first < absences->queue.count ? absences->queue.items[absences->first].start_ns
                                                   : UINT64_MAX;
}

/*
 * Takes out those that start before `until_ns`, and writes what lies between `*last_ns` and then as
 * calls, moving `*last_ns` on. With a null tracker it only takes them out.
 */
void absences_take(struct absences *absences, struct tracker *tracker, uint64_t *last_ns,
                   uint64_t until_ns);
/* The same, but the rest of a time off the CPU that goes on past `until_ns` stays for later. */
void absences_take_until(struct absences *absences, struct tracker *tracker, uint64_t *last_ns,
                         uint64_t until_ns);
/* Where too many are waiting for a record, the time up to which to take them now; else 0. */
uint64_t absences_overflow_ns(const struct absences *absences);

#endif
