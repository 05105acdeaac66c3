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

bool may_preempt_coroutines(void)
{
    for (int number = 1; number < SIGNAL_COUNT; number++) {
        struct dl_find_object found;

        if ((number == SIGALRM || number == SIGVTALRM || number == SIGPROF ||
             number >= FIRST_REAL_TIME) &&
            NEXT(_dl_find_object)((void *)signal_handler(number), &found) == 0 &&
            (switches_contexts(found.dlfo_link_map) ||
             (!is_libc(found.dlfo_link_map) && switches_contexts(_r_debug.r_map))))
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
