/* What the files of the tracker share. */
#ifndef FTR_UTILS_ANALYSIS_LOCKS_STATE_H
#define FTR_UTILS_ANALYSIS_LOCKS_STATE_H

#include <sys/queue.h>

#include "utils/analysis/locks/tracker.h"
#include "utils/base/periods.h"

struct hold {
    struct rb_node node;
    LIST_ENTRY(hold) in_thread; /* if the lock has an owner */
    const struct lock *lock;
    struct lock_user holder;
    uint64_t start_ns;
    uint64_t blocking_ns; /* less the lock's `share_ns`, until the hold ends */
    uint64_t depth;       /* 0 if only a waiter has told of it */
    bool is_shared;
    bool is_kept;
};

TAILQ_HEAD(waiter_list, thread_state);

/* There may be millions, so this has only what must last while nobody uses the lock. */
struct lock {
    struct rb_node node;
    uint64_t address;
    struct lock_id id;
    struct lock_user last; /* holder or waker */
    struct busy_lock *busy;
    uint8_t kind;
    bool is_counted;
    bool is_posted_by_holder; /* a semaphore was, the last time */
};

/* The rest of a lock, while it is held or waited for. */
struct busy_lock {
    LIST_ENTRY(busy_lock) link;
    struct lock *lock;
    struct address_space *space;
    size_t references; /* by threads */
    struct rb_tree holds;
    size_t hold_count;
    const struct hold *next_hold; /* in the search for a deadlock */
    uint64_t taken_ns;
    uint64_t last_ns;       /* of its last release or wake */
    uint64_t blocked_count; /* of the waiters whose time is being blamed */
    uint64_t blamed_ns;     /* up to this time */
    uint64_t share_ns;      /* of a holder that had always been there */
    uint64_t contended_ns;  /* likewise of a waiter, for a futex or a semaphore */
    bool has_seen_last;     /* a waiter has seen the last holder in it, after that one's release */
    periods_t stalls;       /* of its holders */
    LIST_HEAD(, thread_state) blocked;
    struct waiter_list sleepers;
    struct waiter_list woken;     /* of a condition variable's waiters */
    struct waiter_list signalled; /* of a mutex: those of them that will need it */
};

struct address_space {
    struct rb_tree locks;
    LIST_HEAD(, busy_lock) busy;
    LIST_HEAD(, thread_state) waiters; /* of its image, also for locks that are shared */
};

enum wait_stage {
    STAGE_ASLEEP,
    STAGE_PASSED_OVER, /* its futex or semaphore has had a wake */
    STAGE_SIGNALLED,
    STAGE_RELOCKING, /* it was signalled, and `wait` is now that for the mutex */
};

enum search_mark { UNSEARCHED, ON_SEARCH_PATH, SEARCHED };

struct thread_state {
    struct lock *lock; /* that it waits for, or null */
    struct lock_wait wait;
    enum wait_stage stage;
    bool is_kept;
    struct lock *mutex;     /* of a wait for a condition variable, if that is known */
    struct lock *condition; /* of such a wait, which `lock` is not in the last stage */
    LIST_ENTRY(thread_state) in_image;
    TAILQ_ENTRY(thread_state) in_lock;
    TAILQ_ENTRY(thread_state) in_mutex;
    LIST_ENTRY(thread_state) in_blocked;

    LIST_HEAD(, hold) holds;
    periods_t
        stalls; /* its own, and those of a lock that it waited for; the last may not be over */

    struct resource_event release; /* its last event, if that was one */
    struct address_space *image;
    uint32_t image_id;
    uint64_t end_ns; /* 0 while it lives */
    bool has_exited;
    struct lock *final_lock; /* that it still waited for at its end */
    enum search_mark mark;
};

struct lock_tracker {
    struct lock_source *source;
    const struct run *run;
    struct window window;
    const struct lock_observer *observer;
    struct thread_state *threads; /* the run's */
    struct map by_tid;
    struct map spaces;
    uint32_t serials;
    uint64_t now_ns;
};

static inline struct thread_state *state_of(const struct lock_tracker *tracker, uint32_t thread)
{
    return &tracker->threads[thread - tracker->run->threads.first];
}

static inline bool has_owner(const struct lock *lock)
{
    return lock->kind == LOCK_MUTEX || lock->kind == LOCK_RWLOCK;
}

static inline uint64_t time_since(const struct lock_tracker *tracker, uint64_t start_ns)
{
    return window_part(tracker->window, MIN(start_ns, tracker->now_ns), tracker->now_ns);
}

static inline uint64_t stalls_end_ns(const periods_t *stalls)
{
    return stalls->count ? array_last(stalls)->end_ns : 0;
}

static inline uint64_t stalled_since(const struct lock_tracker *tracker, const periods_t *stalls,
                                     uint64_t start_ns)
{
    if (likely(start_ns >= MIN(stalls_end_ns(stalls), tracker->now_ns)))
        return 0;
    return periods_part(stalls, window_clamp(tracker->window, start_ns),
                        window_clamp(tracker->window, tracker->now_ns));
}

static inline uint64_t unstalled_since(const struct lock_tracker *tracker, const periods_t *stalls,
                                       uint64_t start_ns)
{
    return time_since(tracker, start_ns) - stalled_since(tracker, stalls, start_ns);
}

/* holds.c */
struct hold *find_hold(const struct lock *lock, uint32_t thread);
void blame(const struct lock_tracker *tracker, const struct lock *lock, struct lock_user holder,
           uint64_t start_ns, uint64_t blocking_ns, bool is_handover);
/* Call it before the holders or `blocked_count` change. */
void blame_holders(const struct lock_tracker *tracker, const struct lock *lock);
void acquire(const struct lock_tracker *tracker, struct lock *lock,
             const struct resource_event *event);
void release(const struct lock_tracker *tracker, struct lock *lock, uint32_t thread);
void end_holds(const struct lock_tracker *tracker, struct lock *lock);
/* `holder` is the thread that the waiter saw in the lock, or NO_THREAD. */
void start_blocking(const struct lock_tracker *tracker, struct thread_state *thread,
                    uint32_t holder);
void end_blocking(const struct lock_tracker *tracker, struct thread_state *thread);
void report_wait(const struct lock_tracker *tracker, struct thread_state *thread);

/* wakes.c */
void wake_sleepers(const struct lock_tracker *tracker, struct lock *lock,
                   const struct resource_event *event);
/* Returns whether it had to wait at all. */
bool end_sleep(const struct lock_tracker *tracker, struct thread_state *thread, bool was_woken);

/* conditions.c */
void signal_condition(const struct lock_tracker *tracker, struct lock *condition,
                      const struct resource_event *event);
/* Those that a hold of the mutex has kept from going on now wait for the mutex. */
void block_signalled(const struct lock_tracker *tracker, struct lock *mutex);
/* For a thread that has woken although the signal was thought to be another's. */
void take_back_signal(const struct lock_tracker *tracker, struct lock *condition);
void leave_condition(struct thread_state *thread);

/* stalls.c */
void start_stall(const struct lock_tracker *tracker, struct thread_state *thread, uint64_t end_ns);
/* For a new waiter, whose lock or whose `holder` may be in a stall. */
void join_stall(const struct lock_tracker *tracker, struct thread_state *waiter, uint32_t holder);
/* For a thread that has stalled between taking the lock and recording that. */
void take_late_stall(const struct lock_tracker *tracker, const struct lock *lock, uint32_t thread);
/* The holder of a futex or a semaphore is known only at its wake, for the time since the last. */
void take_wakers_stalls(const struct lock_tracker *tracker, const struct lock *lock,
                        uint32_t thread);

/* deadlock.c */
void find_blocked_threads(const struct lock_tracker *tracker, blocked_threads_t *blocked);

#endif
