/* The stacks of a paused process, and every place at which one of its threads will go on. */
#ifndef FTR_CMD_RECORD_INJECT_STACKS_H
#define FTR_CMD_RECORD_INJECT_STACKS_H

#include "cmd/record/host/thread_stack.h"
#include "cmd/record/inject/pause.h"

/* Where a thread is, or where a signal has interrupted it. */
struct resume_point {
    struct stopped_thread *thread;
    uint64_t address;
    uint64_t saved_at; /* 0 for the thread's own program counter */
};
typedef ARRAY(struct resume_point) resume_points_t;

/* `stacks` may be null. */
void stacks_read(struct pause *pause, resume_points_t *points, thread_stacks_t *stacks);
void stacks_free(thread_stacks_t *stacks);
/* False if the thread's registers cannot be set just now. */
bool resume_point_move(const struct pause *pause, const struct resume_point *point,
                       uint64_t address);

#endif
