/* Keeps signal handlers and other threads out of the slow paths. */
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "libmcount/base/base.h"

/* More than any slow path uses. */
enum { STACK_NEEDED = 1024 };
enum { UNLOCKED, LOCKED, CONTENDED };

struct runtime runtime;
KEPT uint64_t forbidden_calls[SYSTEM_CALL_LIMIT / 64];
struct guard_observer guard_observer;
/* 0 if the kernel wipes ftr_process. Else the process that it is for, negated during a wipe. */
static int page_owner;
uint32_t open_guards;

/* Does what MADV_WIPEONFORK would have done, where it is refused or ignored. */
static void wipe_after_fork(void)
{
    int pid = SYSCALL(getpid), owner;

    while ((owner = shared_load(&page_owner)) != pid) {
        if (owner == -pid || !shared_replace(&page_owner, owner, -pid))
            continue;
        ftr_process = (struct process_page){0};
        shared_store(&page_owner, pid);
    }
}

bool guards_watch_forks(void)
{
    if (SYSCALL(madvise, &ftr_process, ARCH_PAGE_SIZE, MADV_WIPEONFORK) || is_emulated())
        page_owner = SYSCALL(getpid);
    return !page_owner;
}

void signals_block(struct guard *guard)
{
    uint64_t blocked;

    /* A stack overflow must come now, while the program's handler for it can still run. */
    (void)*((volatile char *)__builtin_frame_address(0) - STACK_NEEDED);
    guard->stepping = arch_pause_stepping();
    /* Counted first: whoever changes what is ignored or forbidden then waits for this guard. */
    shared_add(&open_guards, 1);
    blocked = ~ignored_signals();
    guard->has_blocked =
        SYSCALL(rt_sigprocmask, SIG_BLOCK, &blocked, &guard->signal_mask, sizeof blocked) == 0;
    if (page_owner && guard->has_blocked)
        wipe_after_fork();
    guard->has_paused = guard_observer.pause && guard_observer.pause();
}

void signals_restore(const struct guard *guard)
{
    if (guard->has_paused)
        guard_observer.resume();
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

void sleep_briefly(void)
{
    SYSCALL(nanosleep, (&(struct timespec){0, 50000}), NULL);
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

void unlock(uint32_t *const *held)
{
    if (shared_swap(*held, UNLOCKED) == CONTENDED)
        SYSCALL(futex, *held, FUTEX_WAKE_PRIVATE, 1);
}
