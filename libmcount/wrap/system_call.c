/* What matters among the calls of prctl() and syscall(). The rest go straight on. */
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "libmcount/wrap/wrap.h"

EXPORT int prctl(int option, ...)
{
    long arguments[5] = {option};
    va_list rest;

    va_start(rest, option);
    for (int i = 1; i < 5; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    sandbox_before_call(SYS_prctl, arguments);
    return NEXT(prctl)(option, arguments[1], arguments[2], arguments[3], arguments[4]);
}

static long watched_syscall(long number, long a, long b, long c, long d, long e)
{
    switch (number) {
    case SYS_execve:
        return exec_path((const char *)a, (char *const *)b, (char *const *)c);
    case SYS_execveat:
        return exec_at(a, (const char *)b, (char *const *)c, (char *const *)d, e);
    case SYS_rt_sigaction:
        if (b)
            signal_may_get_handler(a);
        if (b && a && a == runtime.settings.wake_signal)
            listener_set_handler(false);
        break;
    default:
        sandbox_before_call(number, (long[]){a, b, c});
    }
    return NEXT(syscall)(number, a, b, c, d, e);
}

/* The others may be clone or vfork, which must find the caller's own frame. */
void *ftr_before_syscall(long number)
{
    if (number == SYS_futex && runtime.settings.records_locks && patches_have_wrappers)
        return (void *)watched_futex;
    return number == SYS_seccomp || number == SYS_prctl || number == SYS_rt_sigaction ||
                   number == SYS_execve || number == SYS_execveat
               ? (void *)watched_syscall
               : (void *)NEXT(syscall);
}
