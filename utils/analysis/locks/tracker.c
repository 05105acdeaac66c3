/* Gives each event to its lock and its thread, and keeps those for as long as they are needed. */
#include "utils/analysis/locks/state.h"

#include "utils/base/activity.h"
#include "utils/trace/resources/reader.h"

static struct address_space *space_of(struct lock_tracker *tracker, uint32_t id, bool is_shared)
{
    return map_intern(&tracker->spaces, (uint64_t)id << 1 | is_shared,
                      sizeof(struct address_space));
}

static int compare_locks(const void *wanted, const void *item, void *unused)
{
    const struct resource_event *event = wanted;
    const struct lock *lock = item;

    (void)unused;
    return COMPARE(event->address, lock->address) ?: COMPARE(kind_of_lock(event), lock->kind);
}

static struct address_space *space_of_event(struct lock_tracker *tracker,
                                            const struct resource_event *event)
{
    return event->detail & LOCK_OF_PROCESSES ? space_of(tracker, event->ids.program, true)
                                             : state_of(tracker, event->thread)->image;
}

/* Null if the lock is not known and `may_add` is false. Give it back by put_lock. */
static struct lock *get_lock(struct lock_tracker *tracker, const struct resource_event *event,
                             bool may_add)
{
    struct address_space *space = space_of_event(tracker, event);
    struct rb_place place = rb_search(&space->locks, event, compare_locks, NULL);
    struct lock *lock = (struct lock *)place.node;

    if (place.order && !may_add)
        return NULL;
    if (place.order) {
        lock = allocate(1, sizeof *lock);
        *lock = (struct lock){.address = event->address,
                              .id = {tracker->serials++, name_lock(tracker->source, event)},
                              .last = UNKNOWN_USER,
                              .kind = kind_of_lock(event)};
        rb_insert_at(&space->locks, place, lock);
    }
    if (!lock->busy) {
        struct busy_lock *busy = lock->busy = reallocate(NULL, 1, sizeof *busy);

        *busy = (struct busy_lock){.lock = lock, .space = space, .last_ns = tracker->now_ns};
        TAILQ_INIT(&busy->sleepers);
        TAILQ_INIT(&busy->woken);
        TAILQ_INIT(&busy->signalled);
        LIST_INSERT_HEAD(&space->busy, busy, link);
    }
    lock->busy->references++;
    return lock;
}

static void put_lock(struct lock *lock, bool is_destroyed)
{
    struct busy_lock *busy = lock->busy;

    if (--busy->references || busy->hold_count)
        return;
    lock->busy = NULL;
    /* Another thread will get the same pthread_t, and may be joined elsewhere. */
    if (is_destroyed || lock->kind == LOCK_THREAD) {
        rb_remove(&busy->space->locks, lock);
        free(lock);
    }
    LIST_REMOVE(busy, link);
    array_free(&busy->stalls);
    free(busy);
}

static uint32_t thread_of_tid(const struct lock_tracker *tracker, uint64_t tid)
{
    const struct thread_state *thread = tid ? map_get(&tracker->by_tid, tid) : NULL;

    return thread ? tracker->run->threads.first + (thread - tracker->threads) : NO_THREAD;
}

static void start_wait(struct lock_tracker *tracker, struct thread_state *thread,
                       const struct resource_event *event)
{
    struct lock_user waiter = {event->thread, event->stack};
    struct lock *lock = thread->lock = get_lock(tracker, event, true);

    thread->wait = (struct lock_wait){lock->id, waiter, tracker->now_ns, .last = UNKNOWN_USER};
    thread->stage = STAGE_ASLEEP;
    thread->is_kept = path_of_user(tracker->source, waiter).is_kept;
    LIST_INSERT_HEAD(&thread->image->waiters, thread, in_image);
    if (has_owner(lock))
        start_blocking(tracker, thread, thread_of_tid(tracker, event->value));
    else if (lock->kind == LOCK_THREAD)
        thread->wait.last.thread = thread_of_tid(tracker, event->value);
    else
        TAILQ_INSERT_TAIL(&lock->busy->sleepers, thread, in_lock);
    if (lock->kind == LOCK_FUTEX)
        thread->wait.is_contention = role_of_wait(tracker->source, event) != ROLE_EVENT;
    if (lock->kind == LOCK_CONDITION) {
        thread->condition = lock;
        thread->mutex = thread->release.kind ? get_lock(tracker, &thread->release, true) : NULL;
    }
}

static void end_condition_wait(const struct lock_tracker *tracker, struct thread_state *thread,
                               bool was_woken)
{
    const struct lock *condition = thread->condition;

    if (thread->stage == STAGE_ASLEEP && was_woken) {
        take_back_signal(tracker, thread->condition);
        if (condition->busy->last_ns > thread->wait.start_ns) {
            thread->wait.last = condition->last;
            thread->wait.last_ns = condition->busy->last_ns;
        }
    }
    if (thread->stage == STAGE_SIGNALLED && !was_woken)
        block_signalled(tracker, thread->mutex);
    leave_condition(thread);
}

enum wait_end { WAIT_WOKEN, WAIT_GIVEN_UP, WAIT_CUT_OFF };

static void end_wait(const struct lock_tracker *tracker, struct thread_state *thread,
                     enum wait_end end)
{
    struct lock_wait *wait = &thread->wait;
    bool has_waited = true;

    if (thread->condition)
        end_condition_wait(tracker, thread, end == WAIT_WOKEN);
    if (has_owner(thread->lock))
        end_blocking(tracker, thread);
    else if (thread->lock->kind == LOCK_FUTEX || thread->lock->kind == LOCK_SEMAPHORE)
        has_waited = end_sleep(tracker, thread, end == WAIT_WOKEN);
    wait->end_ns = MAX(tracker->now_ns, wait->start_ns);
    wait->last_ns = wait->last_ns ?: wait->end_ns;
    wait->is_unfinished = end != WAIT_WOKEN;
    wait->idle_ns =
        unstalled_since(tracker, &thread->lock->busy->stalls, wait->start_ns) - wait->contended_ns;
    if (has_waited)
        report_wait(tracker, thread);
    if (end == WAIT_CUT_OFF) {
        thread->final_lock = thread->lock;
        thread->lock->busy->references++;
    }
    put_lock(thread->condition ?: thread->lock, false);
    if (thread->mutex)
        put_lock(thread->mutex, false);
    thread->lock = thread->condition = thread->mutex = NULL;
    LIST_REMOVE(thread, in_image);
}

/* Any event of a thread shows that its wait is over, if only by a cancellation or a handler. */
static void end_wait_by(const struct lock_tracker *tracker, struct thread_state *thread,
                        const struct resource_event *event)
{
    const struct lock *lock = thread->condition ?: thread->lock;
    bool is_success = event->kind == LOCK_WOKEN || event->kind == LOCK_ACQUIRE ||
                      event->kind == LOCK_ACQUIRE_SHARED;

    end_wait(tracker, thread,
             event->kind == RESOURCE_THREAD_END && event->value == THREAD_WAS_CUT_OFF ? WAIT_CUT_OFF
             : is_success && event->address == lock->address                          ? WAIT_WOKEN
                                                             : WAIT_GIVEN_UP);
}

static void forget_final_lock(struct thread_state *thread)
{
    if (thread->final_lock)
        put_lock(thread->final_lock, false);
    thread->final_lock = NULL;
}

static void end_waits(struct lock_tracker *tracker, struct address_space *space)
{
    for (struct thread_state *thread = LIST_FIRST(&space->waiters), *next; thread; thread = next) {
        next = LIST_NEXT(thread, in_image);
        end_wait(tracker, thread, WAIT_GIVEN_UP);
    }
}

static void end_all_holds(struct lock_tracker *tracker, struct address_space *space)
{
    for (struct busy_lock *busy = LIST_FIRST(&space->busy), *next; busy; busy = next) {
        next = LIST_NEXT(busy, link);
        busy->references++;
        end_holds(tracker, busy->lock);
        put_lock(busy->lock, false);
    }
}

static void take_gap(struct lock_tracker *tracker, const struct resource_event *event)
{
    struct address_space *image = space_of(tracker, event->ids.image, false);

    end_waits(tracker, image);
    end_all_holds(tracker, image);
    end_all_holds(tracker, space_of(tracker, event->ids.program, true));
}

/*
 * The locks that are in use stay, as they may be part of a deadlock. So do the waits whose threads
 * have no end, as in a snapshot, unless that end may have been lost to damage.
 */
static void end_image(struct lock_tracker *tracker, struct address_space *image)
{
    if (tracker->source->trace->damage.places)
        end_waits(tracker, image);
    for (struct lock *lock = rb_first(&image->locks), *next; lock; lock = next) {
        next = rb_next(lock);
        if (!lock->busy) {
            rb_remove(&image->locks, lock);
            free(lock);
        }
    }
}

static void take_lock_event(struct lock_tracker *tracker, const struct resource_event *event)
{
    bool is_acquisition = event->kind == LOCK_ACQUIRE || event->kind == LOCK_ACQUIRE_SHARED;
    struct lock *lock = get_lock(tracker, event, is_acquisition);

    if (!lock)
        return;
    if (is_acquisition && (has_owner(lock) || lock->kind == LOCK_SEMAPHORE))
        acquire(tracker, lock, event);
    else if (event->kind == LOCK_DESTROY)
        end_holds(tracker, lock);
    else if (event->kind == LOCK_WAKE && lock->kind == LOCK_CONDITION)
        signal_condition(tracker, lock, event);
    else if (event->kind == LOCK_WAKE ? lock->kind == LOCK_FUTEX : lock->kind == LOCK_SEMAPHORE)
        wake_sleepers(tracker, lock, event);
    if (event->kind == LOCK_RELEASE)
        release(tracker, lock, event->thread);
    put_lock(lock, event->kind == LOCK_DESTROY);
}

static void start_thread(struct lock_tracker *tracker, struct thread_state *thread,
                         const struct resource_event *event)
{
    forget_final_lock(thread);
    thread->image = space_of(tracker, event->ids.image, false);
    thread->image_id = event->ids.image;
    thread->end_ns = 0;
    map_put(&tracker->by_tid, tracker->source->trace->threads.items[event->thread].entry.tid,
            thread);
}

/* libc++ makes a shared_mutex of condition variables, which then do what a lock's futex does. */
static void recast_condition(struct lock_tracker *tracker, struct resource_event *event)
{
    struct resource_event as_futex = *event;

    as_futex.detail = LOCK_FUTEX | (event->detail & LOCK_OF_PROCESSES);
    if (event->kind == LOCK_WAIT ? role_of_wait(tracker->source, event) == ROLE_LOCK
                                 : rb_find(&space_of_event(tracker, event)->locks, &as_futex,
                                           compare_locks, NULL) != NULL)
        *event = as_futex;
}

static void take_thread_event(struct lock_tracker *tracker, struct resource_event *event)
{
    struct thread_state *thread = state_of(tracker, event->thread);
    enum lock_kind kind = kind_of_lock(event);

    if (unlikely(!thread->image || thread->image_id != event->ids.image || thread->end_ns))
        start_thread(tracker, thread, event);
    if (kind == LOCK_CONDITION)
        recast_condition(tracker, event);
    if (thread->lock)
        end_wait_by(tracker, thread, event);
    if (event->kind == RESOURCE_THREAD_END) {
        thread->end_ns = tracker->now_ns ?: 1;
        thread->has_exited = event->value == THREAD_EXITED;
    } else if (!kind || kind >= LOCK_KINDS || is_heap_event(event->kind)) {
        /* It is of a later release, or out of place. */
    } else if (event->kind == LOCK_WAIT) {
        start_wait(tracker, thread, event);
    } else if (event->kind != LOCK_WOKEN && event->kind != LOCK_GIVE_UP) {
        take_lock_event(tracker, event);
    }
    thread->release.kind = 0;
    if (event->kind == LOCK_RELEASE && kind == LOCK_MUTEX)
        thread->release = *event;
}

static void free_space(struct lock_tracker *tracker, struct address_space *space)
{
    end_all_holds(tracker, space);
    rb_clear(&space->locks, free);
    free(space);
}

static void finish(struct lock_tracker *tracker)
{
    tracker->now_ns =
        MAX(tracker->now_ns, tracker->run->start.start_ns + run_length_ns(tracker->run));
    for (uint32_t i = 0; i < tracker->run->threads.count; i++) {
        if (!tracker->threads[i].lock)
            continue;
        end_wait(tracker, &tracker->threads[i], WAIT_CUT_OFF);
        tracker->threads[i].end_ns = tracker->now_ns;
    }
    if (tracker->observer->blocked)
        find_blocked_threads(tracker, tracker->observer->blocked);
    for (uint32_t i = 0; i < tracker->run->threads.count; i++)
        forget_final_lock(&tracker->threads[i]);
    for (struct address_space *space; (space = map_pop(&tracker->spaces));)
        free_space(tracker, space);
    for (uint32_t i = 0; i < tracker->run->threads.count; i++)
        array_free(&tracker->threads[i].stalls);
    map_clear(&tracker->by_tid, NULL);
}

void track_locks(struct lock_source *source, const struct run *run, struct window window,
                 const struct lock_observer *observer)
{
    AUTO_FREE struct thread_state *threads = allocate(run->threads.count + 1, sizeof *threads);
    struct lock_tracker tracker = {source, run, window, observer, .threads = threads};
    const struct trace *trace = source->trace;
    struct resource_reader reader;

    /* A holder may be named before its first event. */
    for (uint32_t i = run->threads.count; i-- > 0;)
        map_put(&tracker.by_tid, trace->threads.items[run->threads.first + i].entry.tid,
                &threads[i]);
    activity_begin("reading locks", trace->size);
    resource_reader_init(&reader, trace, run, BLOCK_LOCKS);
    for (struct resource_event event; resource_reader_next(&reader, &event);) {
        /* What was going on before a gap ends with the last event that is known. */
        if (event.kind == RESOURCE_GAP)
            take_gap(&tracker, &event);
        tracker.now_ns = MAX(tracker.now_ns, event.time_ns);
        if (event.kind == RESOURCE_IMAGE_END)
            end_image(&tracker, space_of(&tracker, event.ids.image, false));
        else if (event.kind == LOCK_STALL)
            start_stall(&tracker, state_of(&tracker, event.thread), event.time_ns + event.value);
        else if (event.kind != RESOURCE_GAP)
            take_thread_event(&tracker, &event);
    }
    resource_reader_deinit(&reader);
    activity_end();
    finish(&tracker);
}
