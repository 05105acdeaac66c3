/*
 * Futexes and semaphores have no owner, so each wake is blamed for the time since the wake before.
 * A semaphore is a lock only if the thread that posts it has taken it.
 */
#include "utils/analysis/locks/state.h"

static bool is_blamed(const struct thread_state *thread)
{
    return thread->is_kept && (thread->lock->kind == LOCK_SEMAPHORE || thread->wait.is_contention);
}

void wake_sleepers(const struct lock_tracker *tracker, struct lock *lock,
                   const struct resource_event *event)
{
    struct busy_lock *busy = lock->busy;
    const struct hold *hold = find_hold(lock, event->thread);
    bool is_lock = lock->kind == LOCK_FUTEX || hold;
    uint64_t period_ns, blocking_ns;
    struct thread_state *thread;

    if (is_lock)
        take_wakers_stalls(tracker, lock, event->thread);
    period_ns = is_lock ? unstalled_since(tracker, &busy->stalls, busy->last_ns) : 0;
    blocking_ns = busy->blocked_count * period_ns;
    busy->contended_ns += period_ns;
    /* Those that have come since the last wake have waited for only a part of the period. */
    TAILQ_FOREACH_REVERSE(thread, &busy->sleepers, waiter_list, in_lock) {
        uint64_t own_ns =
            is_lock ? unstalled_since(tracker, &busy->stalls, thread->wait.start_ns) : 0;

        if (thread->stage != STAGE_ASLEEP)
            break;
        thread->stage = STAGE_PASSED_OVER;
        thread->wait.contended_ns = own_ns - busy->contended_ns;
        busy->blocked_count += is_blamed(thread);
        blocking_ns += is_blamed(thread) ? own_ns : 0;
    }
    lock->last = hold ? hold->holder : (struct lock_user){event->thread, event->stack};
    lock->is_posted_by_holder = hold;
    blame(tracker, lock, lock->last, busy->last_ns, blocking_ns, false);
    busy->last_ns = tracker->now_ns;
}

static struct lock_user other_holder(const struct lock *lock, uint32_t thread)
{
    const struct hold *hold = rb_first(&lock->busy->holds);

    if (hold && hold->holder.thread == thread)
        hold = rb_next(hold);
    return hold ? hold->holder : UNKNOWN_USER;
}

bool end_sleep(const struct lock_tracker *tracker, struct thread_state *thread, bool was_woken)
{
    const struct lock *lock = thread->lock;
    struct busy_lock *busy = lock->busy;
    struct lock_wait *wait = &thread->wait;
    bool has_had_wake = thread->stage == STAGE_PASSED_OVER;
    uint64_t rest_start_ns = has_had_wake ? busy->last_ns : wait->start_ns;
    bool is_lock = lock->kind == LOCK_FUTEX ? wait->is_contention : lock->is_posted_by_holder;

    TAILQ_REMOVE(&busy->sleepers, thread, in_lock);
    if (lock->kind == LOCK_SEMAPHORE && was_woken && !has_had_wake)
        return false;
    if (has_had_wake) {
        busy->blocked_count -= is_blamed(thread);
        wait->contended_ns += busy->contended_ns;
    }
    if (lock->kind == LOCK_FUTEX && !is_lock)
        wait->contended_ns = 0;
    if (was_woken && has_had_wake) {
        wait->last = lock->last;
        wait->last_ns = busy->last_ns;
    } else if (is_lock) {
        wait->last = other_holder(lock, wait->waiter.thread);
    }
    if (is_lock) {
        wait->contended_ns += time_since(tracker, rest_start_ns);
        blame(tracker, lock, wait->last, rest_start_ns,
              thread->is_kept ? time_since(tracker, rest_start_ns) : 0, was_woken && has_had_wake);
    }
    wait->is_contention = is_lock || wait->contended_ns;
    return true;
}
