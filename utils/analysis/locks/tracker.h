/*
 * Follows who holds each lock and who waits for it, and reports the waits and the holds as they
 * end.
 *
 * A wait is *contention* if another thread's use of a lock caused it, and *idle* if the thread
 * waited for something to happen. Each nanosecond of contention is blamed on one hold, so the
 * holds' `blocking_ns` add up to the waits' `contended_ns`. Both count only the trace's range, and
 * only the waits that the filters keep, and neither counts a holder's stalls. Except for a stall,
 * an event takes the same time however many threads wait.
 */
#ifndef FTR_UTILS_ANALYSIS_LOCKS_TRACKER_H
#define FTR_UTILS_ANALYSIS_LOCKS_TRACKER_H

#include "utils/analysis/locks/source.h"

struct lock_id {
    uint32_t serial; /* of the one lock, in its run */
    uint32_t name;
};

struct lock_wait {
    struct lock_id lock;
    struct lock_user waiter;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t contended_ns;
    uint64_t idle_ns;
    /* The last holder, the waker or the joined thread; and when that let it go on. */
    struct lock_user last;
    uint64_t last_ns;
    bool is_contention;
    bool is_unfinished; /* it timed out, or the recording ended */
};

/* Also the time between two wakes of a futex, and a *handover*: that from a release on. */
struct lock_hold {
    struct lock_id lock;
    struct lock_user holder;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t blocking_ns;
    uint64_t held_ns; /* 0 unless the filters keep its acquisition */
    bool is_handover;
};

/* A wait that was still going on when the recording ended. */
struct blocked_thread {
    struct lock_wait wait; /* its `last` is the holder */
    uint32_t deadlock;     /* the same for all of one cycle; 0 if it is in none */
    bool holder_has_exited;
};
/* The threads of a cycle are side by side, and each waits for the next. */
typedef ARRAY(struct blocked_thread) blocked_threads_t;

/* Any member may be null. */
struct lock_observer {
    void *context;
    void (*take_acquisition)(void *context, struct lock_id lock, bool is_first);
    void (*take_wait)(void *context, const struct lock_wait *wait);
    void (*take_hold)(void *context, const struct lock_hold *hold);
    blocked_threads_t *blocked;
};

void track_locks(struct lock_source *source, const struct run *run, struct window window,
                 const struct lock_observer *observer);
bool ends_in_deadlock(const struct trace *trace, const struct run *run);

#endif
