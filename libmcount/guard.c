/* Keeps signal handlers and other threads out of the slow paths. */
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "libmcount/counters.h"
#include "libmcount/emulation.h"

/* More than any slow path uses. */
enum { STACK_NEEDED = 1024 };
enum { UNLOCKED, LOCKED, CONTENDED };

/* 0 if the kernel wipes the gate. Else the process that it is for, negated during a wipe. */
static int gate_owner;
static uint32_t open_guards;

/* Does what MADV_WIPEONFORK would have done, where it is refused or ignored. */
static void wipe_gate_after_fork(void)
{
    int pid = SYSCALL(getpid), owner;

    while ((owner = shared_load(&gate_owner)) != pid) {
        if (owner == -pid || !shared_replace(&gate_owner, owner, -pid))
            continue;
        ftr_gate = (struct gate){0};
        shared_store(&gate_owner, pid);
    }
}

/* A kernel refuses advice that does not exist. */
bool advice_is_ignored(void)
{
    return SYSCALL(madvise, &ftr_gate, ARCH_PAGE_SIZE, -1) == 0;
}

bool gate_watch_forks(void)
{
    if (SYSCALL(madvise, &ftr_gate, ARCH_PAGE_SIZE, MADV_WIPEONFORK) || advice_is_ignored())
        gate_owner = SYSCALL(getpid);
    return !gate_owner;
}

void signals_block(struct guard *guard)
{
    uint64_t blocked;

    /* A stack overflow must come now, while the program's handler for it can still run. */
    (void)*((volatile char *)__builtin_frame_address(0) - STACK_NEEDED);
    guard->stepping = arch_pause_stepping();
    shared_add(&open_guards, 1);
    blocked = ~ignored_signals();
    guard->has_blocked =
        SYSCALL(rt_sigprocmask, SIG_BLOCK, &blocked, &guard->signal_mask, sizeof blocked) == 0;
    if (gate_owner && guard->has_blocked)
        wipe_gate_after_fork();
    guard->paused_counters = counter_count() && counters_pause();
}

void signals_restore(const struct guard *guard)
{
    if (guard->paused_counters)
        counters_resume();
    /* Even if it has been forbidden since: that filter waits for this guard. */
    if (guard->has_blocked)
        arch_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&guard->signal_mask, 0,
                     sizeof guard->signal_mask, 0, 0);
    shared_add(&open_guards, -1);
    arch_resume_stepping(guard->stepping);
}

void guards_wait_by_futex(void)
{
    const struct timespec moment = {0, 100000};
    const int most_moments = 2000;
    uint32_t open;

    for (int i = 0; i < most_moments && (open = __atomic_load_n(&open_guards, __ATOMIC_SEQ_CST));
         i++)
        arch_syscall(SYS_futex, (long)&open_guards, FUTEX_WAIT_PRIVATE, open, (long)&moment, 0, 0);
}

void guards_wait(void)
{
    if (!has_system_call(forbidden_calls, SYS_futex))
        guards_wait_by_futex();
}

void guards_forget_other_threads(void)
{
    open_guards = 0;
}

/* A fork frees the lock in the child, so the tables must be sound after every store. */
void lock(uint32_t *word)
{
    if (shared_replace(word, UNLOCKED, LOCKED))
        return;
    while (shared_swap(word, CONTENDED) != UNLOCKED)
        SYSCALL(futex, word, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void unlock(uint32_t *word)
{
    if (shared_swap(word, UNLOCKED) == CONTENDED)
        SYSCALL(futex, word, FUTEX_WAKE_PRIVATE, 1);
}

void tables_lock(void)
{
    lock(&ftr_gate.lock);
}

void tables_unlock(void)
{
    unlock(&ftr_gate.lock);
}
