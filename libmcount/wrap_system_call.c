/* What matters among the calls of prctl() and syscall(). The rest go straight on. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "libmcount/sandbox.h"

static void before_prctl(long option, long first, long second)
{
    if (option == PR_SET_SECCOMP && first == SECCOMP_MODE_STRICT)
        sandbox_enter(NULL);
    else if (option == PR_SET_SECCOMP && first == SECCOMP_MODE_FILTER && second)
        sandbox_enter((const struct sock_fprog *)second);
    else if (option == PR_SET_TSC && first == PR_TSC_SIGSEGV)
        sandbox_lose_counter();
}

EXPORT int prctl(int option, ...)
{
    long arguments[4];
    va_list rest;

    va_start(rest, option);
    for (int i = 0; i < 4; i++)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    before_prctl(option, (int)arguments[0], arguments[1]);
    return NEXT(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}

static long watched_syscall(long number, long a, long b, long c, long d, long e)
{
    switch (number) {
    case SYS_execve:
        return exec_path((const char *)a, (char *const *)b, (char *const *)c);
    case SYS_execveat:
        return exec_at(a, (const char *)b, (char *const *)c, (char *const *)d, e);
    case SYS_prctl:
        before_prctl((int)a, (int)b, c);
        break;
    case SYS_rt_sigaction:
        if (b)
            signal_may_get_handler(a);
        break;
    default:
        if ((int)a == SECCOMP_SET_MODE_STRICT && !(int)b && !c)
            sandbox_enter(NULL);
        else if ((int)a == SECCOMP_SET_MODE_FILTER && c)
            sandbox_enter((const struct sock_fprog *)c);
    }
    return NEXT(syscall)(number, a, b, c, d, e);
}

/* The others may be clone or vfork, which must find the caller's own frame. */
void *ftr_before_syscall(long number)
{
    return number == SYS_seccomp || number == SYS_prctl || number == SYS_rt_sigaction ||
                   number == SYS_execve || number == SYS_execveat
               ? (void *)watched_syscall
               : (void *)NEXT(syscall);
}
