/* Tells the recorder of new processes, of children that share our memory, and of thread names. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "libmcount/runtime.h"

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);

/* The inherited calls run from now, even if the child makes no new one for a long time. */
static void start_child(void)
{
    guards_forget_other_threads();
    stream_mark(RECORD_ALIVE, 0);
}

/* Handlers also see the forks inside daemon() and forkpty(), which a wrapper would miss. */
void watch_forks(void)
{
    __register_atfork(stream_before_fork, stream_after_fork, start_child, NULL);
}

EXPORT pid_t _Fork(void)
{
    pid_t child;

    stream_before_fork();
    child = NEXT(_Fork)();
    if (child == 0)
        start_child();
    else
        stream_after_fork();
    return child;
}

void ftr_before_vfork(void)
{
    stream_share();
    stream_before_fork();
}

int ftr_after_vfork(long result)
{
    stream_after_fork();
    stream_unshare();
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

    if (shares_tls)
        stream_share();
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
