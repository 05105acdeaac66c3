/* Who holds a lock, and how much of the waiting for it is theirs. */
#include "utils/analysis/locks/state.h"

static int compare_holders(const void *thread, const void *hold, void *unused)
{
    (void)unused;
    return COMPARE(*(const uint32_t *)thread, ((const struct hold *)hold)->holder.thread);
}

struct hold *find_hold(const struct lock *lock, uint32_t thread)
{
    return rb_find(&lock->busy->holds, &thread, compare_holders, NULL);
}

static void report_hold(const struct lock_tracker *tracker, const struct lock_hold *hold)
{
    if (tracker->observer->take_hold && hold->blocking_ns | hold->held_ns)
        tracker->observer->take_hold(tracker->observer->context, hold);
}

void report_wait(const struct lock_tracker *tracker, struct thread_state *thread)
{
    const struct lock_wait *wait = &thread->wait;

    if (tracker->observer->take_wait && thread->is_kept &&
        window_overlaps(tracker->window, wait->start_ns, wait->end_ns))
        tracker->observer->take_wait(tracker->observer->context, wait);
}

void blame(const struct lock_tracker *tracker, const struct lock *lock, struct lock_user holder,
           uint64_t start_ns, uint64_t blocking_ns, bool is_handover)
{
    report_hold(tracker, &(struct lock_hold){lock->id, holder, start_ns, tracker->now_ns,
                                             blocking_ns, .is_handover = is_handover});
}

void blame_holders(const struct lock_tracker *tracker, const struct lock *lock)
{
    struct busy_lock *busy = lock->busy;
    uint64_t start_ns = busy->blamed_ns;
    uint64_t waited_ns = busy->blocked_count * unstalled_since(tracker, &busy->stalls, start_ns);

    busy->blamed_ns = MAX(tracker->now_ns, start_ns);
    if (!waited_ns)
        return;
    if (!busy->hold_count) {
        blame(tracker, lock, lock->last, start_ns, waited_ns, lock->last.thread != NO_THREAD);
        return;
    }
    busy->share_ns += waited_ns / busy->hold_count;
    ((struct hold *)rb_first(&busy->holds))->blocking_ns += waited_ns % busy->hold_count;
}

static struct hold *intern_hold(const struct lock_tracker *tracker, const struct lock *lock,
                                uint32_t thread)
{
    struct busy_lock *busy = lock->busy;
    struct rb_place place = rb_search(&busy->holds, &thread, compare_holders, NULL);
    struct hold *hold;

    if (!place.order)
        return (struct hold *)place.node;
    hold = reallocate(NULL, 1, sizeof *hold);
    *hold = (struct hold){.lock = lock,
                          .holder.thread = thread,
                          .start_ns = tracker->now_ns,
                          .blocking_ns = -busy->share_ns};
    if (has_owner(lock))
        LIST_INSERT_HEAD(&state_of(tracker, thread)->holds, hold, in_thread);
    rb_insert_at(&busy->holds, place, hold);
    busy->hold_count++;
    return hold;
}

static void end_hold(const struct lock_tracker *tracker, struct lock *lock, struct hold *hold)
{
    struct busy_lock *busy = lock->busy;
    const struct thread_state *holder = state_of(tracker, hold->holder.thread);
    uint64_t end_ns = holder->end_ns ?: tracker->now_ns;
    uint64_t held_ns = window_part(tracker->window, hold->start_ns, MAX(end_ns, hold->start_ns));

    held_ns -= MIN(held_ns, stalled_since(tracker, &holder->stalls, hold->start_ns));
    if (has_owner(lock)) {
        LIST_REMOVE(hold, in_thread);
        lock->last = hold->holder;
        busy->last_ns = tracker->now_ns;
    }
    report_hold(tracker, &(struct lock_hold){lock->id, hold->holder, hold->start_ns,
                                             tracker->now_ns, hold->blocking_ns + busy->share_ns,
                                             .held_ns = hold->is_kept ? held_ns : 0});
    rb_remove(&busy->holds, hold);
    busy->hold_count--;
    free(hold);
}

void end_holds(const struct lock_tracker *tracker, struct lock *lock)
{
    if (has_owner(lock))
        blame_holders(tracker, lock);
    for (struct hold *hold; (hold = rb_first(&lock->busy->holds));) {
        /* A semaphore that was never given back has only been counted down. */
        hold->is_kept &= has_owner(lock);
        end_hold(tracker, lock, hold);
    }
}

/* Their releases were not recorded, or their threads have died. */
static void end_conflicting_holds(const struct lock_tracker *tracker, struct lock *lock,
                                  uint32_t thread, bool is_shared)
{
    for (struct hold *hold = rb_first(&lock->busy->holds), *next; hold; hold = next) {
        if (is_shared && hold->is_shared)
            return;
        next = rb_next(hold);
        if (hold->holder.thread != thread)
            end_hold(tracker, lock, hold);
    }
}

/* A thread may be pre-empted between taking a lock and recording that. Only its waiters show it. */
static void start_late_hold(const struct lock_tracker *tracker, const struct lock *lock,
                            uint32_t thread)
{
    struct busy_lock *busy = lock->busy;

    if (busy->blocked_count && !busy->hold_count &&
        (lock->last.thread == NO_THREAD || (lock->last.thread == thread && busy->has_seen_last)))
        intern_hold(tracker, lock, thread)->start_ns = MIN(busy->blamed_ns, tracker->now_ns);
    busy->has_seen_last = false;
}

void acquire(const struct lock_tracker *tracker, struct lock *lock,
             const struct resource_event *event)
{
    const struct lock_observer *observer = tracker->observer;
    struct lock_user user = {event->thread, event->stack};
    bool is_shared = event->kind == LOCK_ACQUIRE_SHARED;
    bool is_kept = path_of_user(tracker->source, user).is_kept;
    struct hold *hold;

    if (has_owner(lock)) {
        take_late_stall(tracker, lock, event->thread);
        start_late_hold(tracker, lock, event->thread);
        blame_holders(tracker, lock);
        end_conflicting_holds(tracker, lock, event->thread, is_shared);
    }
    hold = intern_hold(tracker, lock, event->thread);
    if (!hold->depth++) {
        hold->holder = user;
        lock->busy->taken_ns = tracker->now_ns;
        hold->is_shared = is_shared;
        hold->is_kept = is_kept;
    }
    if (is_kept && observer->take_acquisition && window_has(tracker->window, tracker->now_ns)) {
        observer->take_acquisition(observer->context, lock->id, !lock->is_counted);
        lock->is_counted = true;
    }
}

void release(const struct lock_tracker *tracker, struct lock *lock, uint32_t thread)
{
    struct hold *hold = find_hold(lock, thread);

    if (has_owner(lock))
        blame_holders(tracker, lock);
    if (lock->kind == LOCK_MUTEX) {
        block_signalled(tracker, lock);
        hold = hold ?: rb_first(&lock->busy->holds);
    }
    if (hold && hold->depth > 1)
        hold->depth--;
    else if (hold)
        end_hold(tracker, lock, hold);
    else if (has_owner(lock))
        lock->last = (struct lock_user){thread, 0};
}

void start_blocking(const struct lock_tracker *tracker, struct thread_state *thread,
                    uint32_t holder)
{
    struct lock *lock = thread->lock;

    blame_holders(tracker, lock);
    lock->busy->blocked_count += thread->is_kept;
    thread->wait.is_contention = true;
    LIST_INSERT_HEAD(&lock->busy->blocked, thread, in_blocked);
    join_stall(tracker, thread, holder);
    if (lock->busy->hold_count)
        return;
    lock->busy->has_seen_last |= holder != NO_THREAD && holder == lock->last.thread;
    /* The holder's event is yet to come, or came before the recording. */
    if (holder != NO_THREAD && holder != lock->last.thread)
        intern_hold(tracker, lock, holder);
    else if (lock->last.thread == thread->wait.waiter.thread)
        lock->last = UNKNOWN_USER;
}

void end_blocking(const struct lock_tracker *tracker, struct thread_state *thread)
{
    const struct lock *lock = thread->lock;
    const struct hold *hold = rb_first(&lock->busy->holds);
    struct lock_wait *wait = &thread->wait;

    blame_holders(tracker, lock);
    lock->busy->blocked_count -= thread->is_kept;
    LIST_REMOVE(thread, in_blocked);
    wait->contended_ns = unstalled_since(tracker, &lock->busy->stalls, wait->start_ns);
    /* A reader may get in beside other readers, which have not kept it out. */
    if (hold && !(hold->is_shared && lock->busy->last_ns > wait->start_ns)) {
        wait->last = hold->holder;
        wait->last_ns = tracker->now_ns;
    } else {
        wait->last = lock->last;
        wait->last_ns = MAX(lock->busy->last_ns, wait->start_ns);
    }
}
