/* Finds the cycles among the threads that were still waiting at the end, by a depth-first search.
 */
#include "utils/analysis/locks/state.h"

typedef ARRAY(struct thread_state *) search_path_t;

static bool can_lead_on(const struct lock_tracker *tracker, struct lock_user holder)
{
    const struct thread_state *next =
        holder.thread == NO_THREAD ? NULL : state_of(tracker, holder.thread);

    return next && next->final_lock && next->mark != SEARCHED;
}

/*
 * Sets the wait's `last` to a thread that is worth following, if there is one. All the waiters of a
 * lock share its place among the holders, so that each holder is passed once.
 */
static struct thread_state *follow_wait(const struct lock_tracker *tracker,
                                        struct thread_state *thread)
{
    const struct lock *lock = thread->final_lock;
    struct busy_lock *busy = lock->busy;
    struct lock_user holder = lock->kind == LOCK_THREAD ? thread->wait.last : UNKNOWN_USER;

    while (has_owner(lock) && busy->next_hold && !can_lead_on(tracker, busy->next_hold->holder))
        busy->next_hold = rb_next(busy->next_hold);
    /* A later holder has not kept a process waiting that had been killed by then. */
    if (has_owner(lock) && busy->next_hold && busy->next_hold->start_ns <= thread->end_ns)
        holder = busy->next_hold->holder;
    if (!can_lead_on(tracker, holder))
        return NULL;
    thread->wait.last = holder;
    return state_of(tracker, holder.thread);
}

static void add_blocked(const struct lock_tracker *tracker, const struct thread_state *thread,
                        uint32_t deadlock, blocked_threads_t *blocked)
{
    uint32_t holder = thread->wait.last.thread;

    array_add(blocked, {thread->wait, deadlock,
                        holder != NO_THREAD && state_of(tracker, holder)->has_exited});
}

/* The cycle is the end of the path, from `first` on. */
static void take_cycle(const struct lock_tracker *tracker, search_path_t *path,
                       const struct thread_state *first, blocked_threads_t *blocked)
{
    uint32_t number = blocked->count + 1;
    size_t start = path->count - 1;
    bool is_wanted = false;

    while (path->items[start] != first)
        start--;
    for (size_t i = start; i < path->count; i++)
        is_wanted |= path->items[i]->is_kept;
    for (size_t i = start; i < path->count; i++) {
        if (is_wanted)
            add_blocked(tracker, path->items[i], number, blocked);
        path->items[i]->mark = SEARCHED;
        path->items[i]->is_kept = false;
    }
    path->count = start;
}

static void search_from(const struct lock_tracker *tracker, struct thread_state *root,
                        blocked_threads_t *blocked)
{
    search_path_t path = {0};

    root->mark = ON_SEARCH_PATH;
    array_add(&path, root);
    while (path.count) {
        struct thread_state *next = follow_wait(tracker, *array_last(&path));

        if (!next) {
            path.items[--path.count]->mark = SEARCHED;
        } else if (next->mark == ON_SEARCH_PATH) {
            take_cycle(tracker, &path, next, blocked);
        } else {
            next->mark = ON_SEARCH_PATH;
            array_add(&path, next);
        }
    }
    array_free(&path);
}

void find_blocked_threads(const struct lock_tracker *tracker, blocked_threads_t *blocked)
{
    struct thread_state *const end = tracker->threads + tracker->run->threads.count;

    for (struct thread_state *thread = tracker->threads; thread < end; thread++) {
        if (thread->final_lock)
            thread->final_lock->busy->next_hold = rb_first(&thread->final_lock->busy->holds);
        thread->is_kept &=
            window_overlaps(tracker->window, thread->wait.start_ns, thread->wait.end_ns);
    }
    for (struct thread_state *thread = tracker->threads; thread < end; thread++)
        if (thread->final_lock && thread->mark == UNSEARCHED)
            search_from(tracker, thread, blocked);
    for (struct thread_state *thread = tracker->threads; thread < end; thread++)
        if (thread->final_lock && thread->is_kept && thread->wait.is_contention)
            add_blocked(tracker, thread, 0, blocked);
}

bool ends_in_deadlock(const struct trace *trace, const struct run *run)
{
    blocked_threads_t blocked = {0};
    struct lock_source source;
    bool has_cycle;

    lock_source_init(&source, trace, NULL, NAME_MANGLED);
    track_locks(&source, run, trace_window(trace, run),
                &(struct lock_observer){.blocked = &blocked});
    has_cycle = blocked.count && blocked.items[0].deadlock;
    array_free(&blocked);
    lock_source_deinit(&source);
    return has_cycle;
}
