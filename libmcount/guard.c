/* Keeps signal handlers and other threads out of the slow paths. */
#include <linux/futex.h>
#include <signal.h>

#include "libmcount/counters.h"
#include "libmcount/emulation.h"

/* More than any slow path uses. */
enum { STACK_NEEDED = 1024 };
enum { UNLOCKED, LOCKED, CONTENDED };

/* 0 if the kernel wipes the gate. Else the process that it is for, negated during a wipe. */
static int gate_owner;

/* Does what MADV_WIPEONFORK would have done, where an emulator has only pretended to take it. */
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

void gate_watch_forks(void)
{
    if (advice_is_ignored())
        gate_owner = SYSCALL(getpid);
}

void signals_block(struct guard *guard)
{
    uint64_t all = ~UINT64_C(0);

    /* A stack overflow must come now, while the program's handler for it can still run. */
    (void)*((volatile char *)__builtin_frame_address(0) - STACK_NEEDED);
    guard->stepping = arch_pause_stepping();
    SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &guard->signal_mask, sizeof all);
    if (gate_owner)
        wipe_gate_after_fork();
    guard->paused_counters = counter_count() && counters_pause();
}

void signals_restore(const struct guard *guard)
{
    if (guard->paused_counters)
        counters_resume();
    SYSCALL(rt_sigprocmask, SIG_SETMASK, &guard->signal_mask, NULL, sizeof guard->signal_mask);
    arch_resume_stepping(guard->stepping);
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
