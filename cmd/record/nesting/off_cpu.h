/*
 * One thread's intervals off the CPU, waiting for their place among its calls. Its intervals in the
 * kernel, such as system calls, and the kernel's marks wait in the same queue. An interval is
 * written when the record after it is known, since that may say it was a wait for the recorder.
 * None is left open between two records.
 */
#ifndef FTR_CMD_RECORD_NESTING_OFF_CPU_H
#define FTR_CMD_RECORD_NESTING_OFF_CPU_H

#include "cmd/record/nesting/kernel_functions.h"
#include "cmd/record/nesting/tracker.h"

struct off_cpu_interval {
    uint64_t start_ns;
    uint64_t end_ns;                  /* UINT64_MAX while it lasts */
    struct kernel_function *function; /* null for a mark */
    union {
        int64_t result;
        bytes_t *mark;
    };
    uint16_t depth; /* how many off_cpu it is inside */
    uint16_t flags; /* enum kernel_flag */
    bool ended;     /* its end was seen */
    bool doubtful;
};

struct open_interval {
    uint64_t number; /* counts all that the thread has had */
    size_t level;
};

/* A time for which the tracer held up a child that the thread was waiting for. */
struct delay {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct off_cpu_queue {
    ARRAY(struct off_cpu_interval) queue; /* by their starts */
    size_t first;
    uint64_t removed; /* from the front of the queue */
    ARRAY(struct open_interval) open;
    uint64_t last_return_ns;    /* the end of the last one that is over, or 0 */
    ARRAY(struct delay) delays; /* by their ends */
    size_t delays_taken;
};

/* `level` is the frame's place in its stack of modes, from 1. */
void off_cpu_enter(struct off_cpu_queue *off_cpu, const struct mode_frame *frame, size_t level,
                   struct kernel_function *function);
void off_cpu_leave(struct off_cpu_queue *off_cpu, const struct mode_frame *frame, size_t level,
                   uint64_t end_ns);
void off_cpu_mark(struct off_cpu_queue *off_cpu, uint64_t time_ns, const bytes_t *note);
void off_cpu_add_delay(struct off_cpu_queue *off_cpu, uint64_t start_ns, uint64_t end_ns);
/* Takes out the delays up to `until_ns`, and writes what lies after `*last_ns` as stalls. */
void off_cpu_take_delays(struct off_cpu_queue *off_cpu, struct tracker *tracker, uint64_t *last_ns,
                         uint64_t until_ns);
void off_cpu_deinit(struct off_cpu_queue *off_cpu);

static inline uint64_t off_cpu_next_ns(const struct off_cpu_queue *off_cpu)
{
    return off_cpu->first < off_cpu->queue.count ? off_cpu->queue.items[off_cpu->first].start_ns
                                                 : UINT64_MAX;
}

/* When the thread left the CPU, if it is still off; else UINT64_MAX. */
uint64_t off_cpu_since_ns(const struct off_cpu_queue *off_cpu);
/* The end of what the thread was in at `ns`, if that is over; else `ns`. */
uint64_t off_cpu_back_ns(const struct off_cpu_queue *off_cpu, uint64_t ns);

/*
 * Takes out those that start before `until_ns`, and writes what lies between `*last_ns` and then as
 * calls, moving `*last_ns` on. With a null tracker it only takes them out. With `keeps_rest`,
 * the rest of one that goes on past `until_ns` stays for later.
 */
void off_cpu_take(struct off_cpu_queue *off_cpu, struct tracker *tracker, uint64_t *last_ns,
                  uint64_t until_ns, bool keeps_rest);
/*
 * For a stall of the runtime's from `start_ns`. If it was short but for being pre-empted, which
 * could have come anywhere, this writes it up to the last pre-emption. Returns where the rest
 * starts.
 */
uint64_t off_cpu_take_preemptions(struct off_cpu_queue *off_cpu, struct tracker *tracker,
                                  uint64_t *last_ns, uint64_t start_ns, uint64_t end_ns);
/* Where too many are waiting for a record, the time up to which to take them now; else 0. */
uint64_t off_cpu_overflow_ns(const struct off_cpu_queue *off_cpu);

#endif
