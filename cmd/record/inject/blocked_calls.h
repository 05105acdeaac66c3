/*
 * Hides a pause from a thread that it has woken in a system call. The kernel restarts most calls by
 * itself. Of the rest, some fail with EINTR, and some return after a part of their bytes.
 */
#ifndef FTR_CMD_RECORD_INJECT_BLOCKED_CALLS_H
#define FTR_CMD_RECORD_INJECT_BLOCKED_CALLS_H

#include "cmd/record/inject/pause.h"

/* The kernel's own results for a call that is to start again. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514, /* unless a signal handler runs, and then it fails with EINTR */
    ERESTART_RESTARTBLOCK = 516,
};

/* A thread in a call whose timeout would start over. */
struct timed_sleep {
    uint64_t tid;
    int cpu;
    int file; /* that its scheduling is read from */
    struct scheduling scheduling;
    uint64_t since_ns; /* when it last ran, on CLOCK_MONOTONIC; 0 if that is not known */
};

struct ranked_thread {
    uint64_t rank_and_id; /* in the high and the low half */
};

struct survey {
    ARRAY(struct ranked_thread) order; /* in which to stop them */
    ARRAY(struct timed_sleep) sleeps;  /* by id */
};

/* Before a pause. It moves the calling thread from CPU to CPU. */
void survey_threads(const struct remote *remote, struct survey *survey);
void survey_free(struct survey *survey);
/* Just before the thread is interrupted. */
void sleep_check(const struct survey *survey, pid_t tid);

/* Of a thread that waits for a lock of the kernel's, and must then not be left to wake unseen. */
bool blocked_call_may_be_cut_short(pid_t tid, const struct blocked_call *call);
/* As soon as the thread has stopped. */
void blocked_call_restart(const struct remote *remote, struct stopped_thread *thread,
                          const struct survey *survey);
/* At the end of the pause, as it needs the runtime. */
void blocked_call_continue_transfer(const struct remote *remote, struct stopped_thread *thread);

#define ARGUMENT(thread, index) REGISTER((thread)->registers, arguments[index])

/* Empty if it is in none. */
const char *name_of_call(const struct stopped_thread *thread);
/* A file's short write has another cause. */
bool is_stream(pid_t tid, int descriptor);

static inline bool is_in_system_call(const struct thread_registers *registers)
{
    return (int64_t)REGISTER(*registers, call) >= 0;
}

static inline bool will_restart(const struct thread_registers *registers)
{
    uint64_t failure = -REGISTER(*registers, result);

    return is_in_system_call(registers) && failure >= ERESTARTSYS &&
           failure <= ERESTART_RESTARTBLOCK;
}

#endif
