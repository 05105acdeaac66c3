/*
 * A holder that waits for the recorder keeps others waiting, as it would not without ftr. So a
 * lock's clock stops while its holder stalls, and its waiters stall too, with the locks they hold.
 */
#include "utils/analysis/locks/state.h"

#include "utils/base/units.h"

/* From the end of a stall to the event that needed the room. */
#define RESUMING_NS (20 * NS_PER_US)

/* From now on. Returns whether any of it is new. */
static bool add_stall(const struct lock_tracker *tracker, periods_t *stalls, uint64_t end_ns)
{
    size_t count = stalls->count;

    periods_add(stalls, tracker->now_ns, end_ns);
    return stalls->count > count;
}

typedef ARRAY(struct thread_state *) thread_states_t;

static void stop_lock(const struct lock_tracker *tracker, const struct lock *lock, uint64_t end_ns,
                      thread_states_t *stalled)
{
    struct thread_state *waiter;

    if (add_stall(tracker, &lock->busy->stalls, end_ns))
        LIST_FOREACH(waiter, &lock->busy->blocked, in_blocked)
            array_add(stalled, waiter);
}

static void stop_threads(const struct lock_tracker *tracker, thread_states_t *stalled,
                         uint64_t end_ns)
{
    while (stalled->count) {
        struct thread_state *thread = stalled->items[--stalled->count];
        const struct hold *hold;

        if (add_stall(tracker, &thread->stalls, end_ns))
            LIST_FOREACH(hold, &thread->holds, in_thread)
                stop_lock(tracker, hold->lock, end_ns, stalled);
    }
    array_free(stalled);
}

void start_stall(const struct lock_tracker *tracker, struct thread_state *thread, uint64_t end_ns)
{
    const struct lock *lock = thread->condition ? thread->mutex : thread->lock;
    thread_states_t stalled = {0};

    array_add(&stalled, thread);
    /* Its wait is over and it has the lock, but it has no room to say so. */
    if (lock && has_owner(lock))
        stop_lock(tracker, lock, end_ns, &stalled);
    stop_threads(tracker, &stalled, end_ns);
}

void join_stall(const struct lock_tracker *tracker, struct thread_state *waiter, uint32_t holder)
{
    const struct lock *lock = waiter->lock;
    thread_states_t stalled = {0};

    if (holder != NO_THREAD)
        stop_lock(tracker, lock, stalls_end_ns(&state_of(tracker, holder)->stalls), &stalled);
    if (stalls_end_ns(&lock->busy->stalls) > tracker->now_ns)
        array_add(&stalled, waiter);
    stop_threads(tracker, &stalled, stalls_end_ns(&lock->busy->stalls));
}

void take_late_stall(const struct lock_tracker *tracker, const struct lock *lock, uint32_t thread)
{
    const periods_t *own = &state_of(tracker, thread)->stalls;
    struct busy_lock *busy = lock->busy;

    if (busy->blocked_count && !busy->hold_count && own->count &&
        array_last(own)->end_ns + RESUMING_NS > tracker->now_ns)
        periods_add(&busy->stalls, MAX(array_last(own)->start_ns, busy->blamed_ns),
                    array_last(own)->end_ns);
}

void take_wakers_stalls(const struct lock_tracker *tracker, const struct lock *lock,
                        uint32_t thread)
{
    const periods_t *own = &state_of(tracker, thread)->stalls;
    struct busy_lock *busy = lock->busy;

    for (size_t i = array_count_up_to(own, end_ns, busy->last_ns); i < own->count; i++)
        periods_add(&busy->stalls, MAX(own->items[i].start_ns, busy->last_ns),
                    MIN(own->items[i].end_ns, tracker->now_ns));
}
