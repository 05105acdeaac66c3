/*
 * Knows which signals the program ignores, so that the slow path need not block them. The kernel
 * discards an ignored signal only if its thread does not block it. Otherwise it wakes another
 * thread, whose epoll_wait then fails with EINTR.
 */
#include <signal.h>

#include "libmcount/base/base.h"

enum {
    FIRST_REAL_TIME = 32,
    /* A search takes several system calls, and slow paths may come in quick succession. */
    TICKS_PER_SEARCH = 1 << 17,
    USES_PER_SEARCH = 64,
};

static uint64_t ignored;
static bool has_given_up;

static uint64_t bit_of(int number)
{
    return number > 0 && number < SIGNAL_COUNT ? UINT64_C(1) << (number - 1) : 0;
}

sighandler_t signal_handler(int number)
{
    struct {
        sighandler_t handler;
        uint64_t rest[3];
    } action = {SIG_ERR, {0}};

    SYSCALL(rt_sigaction, number, NULL, &action, sizeof(uint64_t));
    return action.handler;
}

bool is_profiled_by_libc(void)
{
    uintptr_t handler = (uintptr_t)signal_handler(SIGPROF);

    return handler >= ftr_injection.libc_start && handler < ftr_injection.libc_end;
}

bool signal_find_if_ignored(int number)
{
    sighandler_t handler = signal_handler(number);
    bool is_ignored =
        handler == SIG_IGN || (handler == SIG_DFL && (number == SIGCHLD || number == SIGCONT ||
                                                      number == SIGURG || number == SIGWINCH));

    if (is_ignored)
        __atomic_or_fetch(&ignored, bit_of(number), __ATOMIC_SEQ_CST);
    return is_ignored;
}

/* The wrappers miss a system call instruction, and a function that dlsym has found in libc. */
static void find_unseen_handlers(void)
{
    for (uint64_t left = shared_load(&ignored); left; left &= left - 1) {
        int number = __builtin_ctzll(left) + 1;
        sighandler_t handler = signal_handler(number);

        if (handler != SIG_IGN && handler != SIG_DFL && handler != SIG_ERR)
            __atomic_and_fetch(&ignored, ~bit_of(number), __ATOMIC_SEQ_CST);
    }
}

static bool is_search_due(void)
{
    static uint64_t last_ticks;
    static uint32_t uses;
    uint64_t now;

    if (runtime.phase != PHASE_RECORDING || !runtime.settings.use_counter)
        return shared_add(&uses, 1) % USES_PER_SEARCH == 0;
    now = arch_ticks();
    if (now - shared_load(&last_ticks) < TICKS_PER_SEARCH)
        return false;
    shared_store(&last_ticks, now);
    return true;
}

uint64_t ignored_signals(void)
{
    if (shared_load(&has_given_up))
        return 0;
    if (is_search_due())
        find_unseen_handlers();
    return __atomic_load_n(&ignored, __ATOMIC_SEQ_CST);
}

void ignored_signals_start(void)
{
    for (int number = 1; number < FIRST_REAL_TIME; number++)
        signal_find_if_ignored(number);
}

void ignored_signals_give_up(void)
{
    if (!shared_swap(&has_given_up, true))
        guards_wait();
}

void signal_may_get_handler(int number)
{
    if (__atomic_fetch_and(&ignored, ~bit_of(number), __ATOMIC_SEQ_CST) & bit_of(number))
        guards_wait();
}
