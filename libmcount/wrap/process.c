/* Tells the recorder of forks, of children in our memory, and of threads' names and ends. */
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "libmcount/wrap/wrap.h"

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);

static void on_thread_exit(void *unused)
{
    (void)unused;
    record_hint(RECORD_THREAD_EXIT, 0);
    stream_refresh_name();
    counters_end_thread();
}

static void before_fork(void)
{
    uint32_t id;

    if (runtime.phase != PHASE_RECORDING)
        return;
    id = pool_new_id();
    record_hint(RECORD_FORK, id);
    if (!this_thread)
        return;
    if (runtime.uses_rings)
        with_guard()
            ring_save_for_child(&this_thread->stream.ring, &this_thread->stream.origin,
                                &this_thread->fork_calls);
    this_thread->fork_id = id;
}

static void after_fork(void)
{
    if (runtime.phase == PHASE_RECORDING && this_thread)
        this_thread->fork_id = 0;
}

void listen_again(void)
{
    if (!runtime.settings.wake_signal || !sites_exist() || thread_is_tls_sharer())
        return;
    if (!listener_enrol())
        control_leave_idle();
    /* A switch may have come while it was not listening. */
    follow_changes();
}

/* The inherited calls run from now, even if the child makes no new one for a long time. */
static void start_child(void)
{
    shared_replace(&ftr_process.epoch, 0, EPOCH_UNSET);
    guards_forget_other_threads();
    pages_forget_other_threads();
    record_hint(RECORD_ALIVE, 0);
    control_start_child();
    listen_again();
}

/* Handlers also see the forks inside daemon() and forkpty(), which a wrapper would miss. */
void watch_threads_and_forks(void)
{
    threads_start(on_thread_exit);
    if (!runtime.is_copy)
        __register_atfork(before_fork, after_fork, start_child, NULL);
}

pid_t fork_by(pid_t (*function)(void))
{
    pid_t child;

    before_fork();
    child = function();
    if (child == 0)
        start_child();
    else
        after_fork();
    return child;
}

EXPORT pid_t _Fork(void)
{
    return fork_by(NEXT(_Fork));
}

void ftr_before_vfork(void)
{
    stream_share();
    /* The child must not record an entry that the parent has left out. */
    filter_doubt(0);
    before_fork();
}

int ftr_after_vfork(long result)
{
    after_fork();
    stream_unshare();
    /* The calls that the child was in have no exits. */
    filter_doubt((uintptr_t)__builtin_dwarf_cfa());
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    bool shares_tls = flags & CLONE_VM && !(flags & CLONE_SETTLS);
    void *parent_tid, *tls, *child_tid;
    va_list rest;
    int child;

    va_start(rest, argument);
    parent_tid = va_arg(rest, void *);
    tls = va_arg(rest, void *);
    child_tid = va_arg(rest, void *);
    va_end(rest);

    if (shares_tls) {
        stream_share();
        filter_switch_stacks();
    }
    child = NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
    /* Otherwise there is no telling when the child ends, and this thread stays on the slow path. */
    if (shares_tls && (child < 0 || flags & CLONE_VFORK))
        stream_unshare();
    return child;
}

EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    int result = NEXT(pthread_setname_np)(thread, name);

    stream_refresh_name();
    return result;
}
