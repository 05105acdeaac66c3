/*
 * A thread that a condition variable has woken must take its mutex again. That happens inside the C
 * library, so the wait for it is worked out from the signals and from who held the mutex after
 * them.
 */
#include "utils/analysis/locks/state.h"

#include "utils/base/units.h"

/* About what waking a thread takes. A shorter hold, such as the signaller's own, has not kept it.
 */
#define WAKING_NS (50 * NS_PER_US)

/* Until another thread has had the mutex, a signal may come too early for the waiter. */
static bool is_sure_to_wake(const struct thread_state *thread)
{
    return thread->mutex && thread->mutex->busy->taken_ns >= thread->wait.start_ns;
}

void signal_condition(const struct lock_tracker *tracker, struct lock *condition,
                      const struct resource_event *event)
{
    struct busy_lock *busy = condition->busy;
    struct thread_state *thread;

    condition->last = (struct lock_user){event->thread, event->stack};
    busy->last_ns = tracker->now_ns;
    for (uint64_t left = event->value ?: UINT64_MAX;
         left && (thread = TAILQ_FIRST(&busy->sleepers)) && is_sure_to_wake(thread); left--) {
        TAILQ_REMOVE(&busy->sleepers, thread, in_lock);
        TAILQ_INSERT_TAIL(&busy->woken, thread, in_lock);
        TAILQ_INSERT_TAIL(&thread->mutex->busy->signalled, thread, in_mutex);
        thread->stage = STAGE_SIGNALLED;
        thread->wait.last = condition->last;
        thread->wait.last_ns = tracker->now_ns;
    }
}

void block_signalled(const struct lock_tracker *tracker, struct lock *mutex)
{
    struct hold *hold = rb_first(&mutex->busy->holds);

    for (struct thread_state *thread; hold && (thread = TAILQ_FIRST(&mutex->busy->signalled));) {
        struct lock_wait *wait = &thread->wait;
        uint64_t start_ns = MAX(wait->last_ns, hold->start_ns);
        uint64_t stalled_ns = stalled_since(tracker, &mutex->busy->stalls, start_ns);

        if (tracker->now_ns < start_ns + stalled_ns + WAKING_NS)
            return;
        TAILQ_REMOVE(&mutex->busy->signalled, thread, in_mutex);
        wait->end_ns = start_ns;
        wait->idle_ns = window_part(tracker->window, wait->start_ns, start_ns);
        report_wait(tracker, thread);
        *wait = (struct lock_wait){mutex->id, wait->waiter, .start_ns = start_ns};
        thread->lock = mutex;
        thread->stage = STAGE_RELOCKING;
        start_blocking(tracker, thread, NO_THREAD);
        hold->blocking_ns += thread->is_kept ? time_since(tracker, start_ns) - stalled_ns : 0;
    }
}

void leave_condition(struct thread_state *thread)
{
    struct busy_lock *busy = thread->condition->busy;
    struct waiter_list *list = thread->stage == STAGE_ASLEEP ? &busy->sleepers : &busy->woken;

    TAILQ_REMOVE(list, thread, in_lock);
    if (thread->stage == STAGE_SIGNALLED)
        TAILQ_REMOVE(&thread->mutex->busy->signalled, thread, in_mutex);
}

void take_back_signal(const struct lock_tracker *tracker, struct lock *condition)
{
    struct thread_state *thread = TAILQ_FIRST(&condition->busy->woken);

    if (!thread)
        return;
    leave_condition(thread);
    if (thread->stage == STAGE_RELOCKING) {
        thread->wait.end_ns = tracker->now_ns;
        end_blocking(tracker, thread);
        report_wait(tracker, thread);
        thread->wait =
            (struct lock_wait){condition->id, thread->wait.waiter, .start_ns = tracker->now_ns};
        thread->lock = condition;
    }
    thread->wait.last = UNKNOWN_USER;
    thread->stage = STAGE_ASLEEP;
    TAILQ_INSERT_HEAD(&condition->busy->sleepers, thread, in_lock);
}
