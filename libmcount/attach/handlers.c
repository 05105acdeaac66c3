/* What the program's signal handlers mean for a helper. */
#include <sys/time.h>

#include "libmcount/attach/attach.h"

enum { FIRST_REAL_TIME = 34 };

static bool switches_contexts(const struct link_map *map)
{
    for_each_address_slot(slot, map)
        if (text_after(slot.name, "swapcontext") || text_after(slot.name, "setcontext"))
            return true;
    return false;
}

static int timer_of(int number)
{
    if (number == SIGALRM)
        return ITIMER_REAL;
    return number == SIGVTALRM ? ITIMER_VIRTUAL : number == SIGPROF ? ITIMER_PROF : -1;
}

/* A scheduler's time slice is well under a second. */
static bool ticks_often(int timer)
{
    struct itimerval times = {{0, 0}, {0, 0}};

    return timer >= 0 && SYSCALL(getitimer, timer, &times) == 0 && !times.it_interval.tv_sec &&
           times.it_interval.tv_usec;
}

bool may_preempt_coroutines(void)
{
    for (int number = 1; number < SIGNAL_COUNT; number++) {
        struct dl_find_object found;

        if ((timer_of(number) >= 0 || number >= FIRST_REAL_TIME) &&
            NEXT(_dl_find_object)((void *)signal_handler(number), &found) == 0 &&
            !is_libc(found.dlfo_link_map) &&
            (ticks_often(timer_of(number)) || switches_contexts(found.dlfo_link_map) ||
             switches_contexts(_r_debug.r_map)))
            return true;
    }
    return false;
}

static void change_mask(int how)
{
    uint64_t signals = UINT64_C(1) << (SIGPROF - 1);

    SYSCALL(rt_sigprocmask, how, &signals, NULL, sizeof signals);
}

void helper_take_profiling_signals(void)
{
    if (is_profiled_by_libc() || signal_handler(SIGPROF) == SIG_IGN)
        change_mask(SIG_UNBLOCK);
}

/* With a whole period left, the timer does not run out in the helper's end or the next pause. */
void helper_leave_profiling_signals(void)
{
    struct itimerval timer = {{0, 0}, {0, 0}}, old = timer;

    if (is_profiled_by_libc() && SYSCALL(getitimer, ITIMER_PROF, &timer) == 0) {
        timer.it_value = timer.it_interval;
        SYSCALL(setitimer, ITIMER_PROF, &timer, &old);
        /* The program may have stopped it just now. */
        if (old.it_interval.tv_usec != timer.it_interval.tv_usec)
            SYSCALL(setitimer, ITIMER_PROF, &old, NULL);
    }
    change_mask(SIG_BLOCK);
}
