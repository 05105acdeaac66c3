/* Keeps base/ignored_signals.c up to date as the program changes its handlers. */
#include <signal.h>

#include "libmcount/wrap/wrap.h"

enum {
    /* In a signal's `changes`: the low half counts those under way, the high half those made. */
    CHANGE_MADE = (1 << 16) - 1,
    UNDER_WAY = 0xffff,
};

static uint32_t changes[SIGNAL_COUNT];

static bool is_signal(int number)
{
    return number > 0 && number < SIGNAL_COUNT;
}

static void before_change(int number, sighandler_t handler)
{
    if (!is_signal(number))
        return;
    if (number == runtime.settings.wake_signal)
        listener_set_handler(false);
    shared_add(&changes[number], 1);
    if (handler != SIG_IGN && handler != SIG_DFL)
        signal_may_get_handler(number);
}

/* A vfork child has this process's memory, but handlers of its own. */
static void after_change(int number, sighandler_t handler)
{
    uint32_t seen = is_signal(number) ? shared_add(&changes[number], CHANGE_MADE) : UNDER_WAY;

    if (seen & UNDER_WAY || (handler != SIG_IGN && handler != SIG_DFL) ||
        runtime.phase != PHASE_RECORDING || thread_is_tls_sharer() ||
        !signal_find_if_ignored(number))
        return;
    /* Another thread may have installed a handler since the kernel answered. */
    if (shared_load(&changes[number]) != seen)
        signal_may_get_handler(number);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    sighandler_t handler = action ? action->sa_handler : SIG_ERR;
    int result;

    if (!action)
        return NEXT(sigaction)(number, action, old);
    before_change(number, handler);
    result = NEXT(sigaction)(number, action, old);
    after_change(number, handler);
    /* A program may put back what it has found. */
    if (!result && number == runtime.settings.wake_signal && is_control_handler((uintptr_t)handler))
        listener_set_handler(true);
    return result;
}

EXPORT int __sigaction(int number, const struct sigaction *action, struct sigaction *old)
    __attribute__((alias("sigaction"), nothrow, leaf));

sighandler_t bsd_signal(int number, sighandler_t handler);

#define DEFINE_SIGNAL(name)                                                                        \
    EXPORT sighandler_t name(int number, sighandler_t handler)                                     \
    {                                                                                              \
        sighandler_t old;                                                                          \
        before_change(number, handler);                                                            \
        old = NEXT(name)(number, handler);                                                         \
        after_change(number, handler);                                                             \
        return old;                                                                                \
    }

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
DEFINE_SIGNAL(signal)
DEFINE_SIGNAL(bsd_signal)
DEFINE_SIGNAL(ssignal)
DEFINE_SIGNAL(sysv_signal)
DEFINE_SIGNAL(__sysv_signal)
DEFINE_SIGNAL(sigset)

EXPORT int sigignore(int number)
{
    int result;

    before_change(number, SIG_IGN);
    result = NEXT(sigignore)(number);
    after_change(number, SIG_IGN);
    return result;
}
