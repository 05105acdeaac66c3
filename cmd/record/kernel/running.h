/*
 * perf's events for processes that run already. An event follows one thread on one CPU, and the
 * threads and processes that it starts from then on. So every thread needs its own set.
 *
 * A thread that starts while its parent's set is being opened inherits all of it, some or none, and
 * nothing tells which. It gets a set of its own too, and the decoder drops what comes twice.
 */
#ifndef FTR_CMD_RECORD_KERNEL_RUNNING_H
#define FTR_CMD_RECORD_KERNEL_RUNNING_H

#include "cmd/record/kernel/perf_records.h"
#include "cmd/record/kernel/request.h"

struct task_id {
    pid_t pid;
    pid_t tid;
};

/* All zero follows nothing. */
struct running_threads {
    const struct kernel_request *request;
    struct perf_rings *rings;

    struct map followed; /* by tid: those that are sure to have a whole set */
    pids_t processes;
    ARRAY(struct task_id) listed;
    uint64_t settled_ns; /* on perf's clock: until then, a thread may turn up without events */
    bool is_settling;
    struct error first; /* of the threads that could not be followed */
    uint64_t missed;
};

/* Opens the rings' events for each thread. `read` must pass the rings' forks to the next. */
bool running_open(struct running_threads *running, void (*read)(void *context), void *context,
                  struct error *error);
/* For each KERNEL_FORK, at perf's time for it. */
void running_note_fork(struct running_threads *running, const struct kernel_event *event,
                       uint64_t time_ns);
void running_deinit(struct running_threads *running);

/* Calls `visit` with each thread that the processes have now. */
typedef void thread_visitor_t(void *context, pid_t pid, pid_t tid);
void running_visit(const struct running_threads *running, thread_visitor_t *visit, void *context);

#endif
