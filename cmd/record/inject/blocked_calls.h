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
    uint64_t switches;
    uint64_t since_ns; /* on that CPU's scheduler clock; then on CLOCK_MONOTONIC, or 0 if unknown */
};
typedef ARRAY(struct timed_sleep) sleeps_t;

/* Before a pause. It moves the calling thread from CPU to CPU. */
void sleeps_measure(const struct remote *remote, sleeps_t *sleeps);
/* Just before the thread is interrupted. */
void sleep_check(const struct remote *remote, struct timed_sleep *sleep);
const struct timed_sleep *sleep_of(const sleeps_t *sleeps, pid_t tid);

/* As soon as the thread has stopped. */
void blocked_call_restart(const struct remote *remote, struct stopped_thread *thread,
                          const sleeps_t *sleeps);
/* At the end of the pause, as it needs the runtime. */
void blocked_call_continue_transfer(const struct remote *remote, struct stopped_thread *thread);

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
