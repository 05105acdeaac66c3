/*
 * One run's single waits, with the holds that caused them. It has bounded memory: when it is full,
 * it drops the shortest of both.
 */
#ifndef FTR_UTILS_ANALYSIS_LOCKS_WAIT_LOG_H
#define FTR_UTILS_ANALYSIS_LOCKS_WAIT_LOG_H

#include "utils/analysis/locks/tracker.h"

struct wait_log {
    /* Set these two, and the rest to zero. */
    struct window window; /* it keeps what reaches into this */
    size_t most_waits;

    ARRAY(struct lock_wait) waits;
    ARRAY(struct lock_hold) holds; /* by lock and end */
    uint64_t least_wait_ns;
    uint64_t least_hold_ns;
};

/* A stretch of a wait, and the holder or the waker that it is due to. */
struct wait_part {
    struct lock_user user;
    uint64_t start_ns;
    uint64_t end_ns;
    bool is_handover; /* that thread had already let go */
};
typedef ARRAY(struct wait_part) wait_parts_t;

/* These two can be those of an observer. */
void wait_log_add_wait(void *log, const struct lock_wait *wait);
void wait_log_add_hold(void *log, const struct lock_hold *hold);
/* Call it before the two below. */
void wait_log_finish(struct wait_log *log);
void wait_log_deinit(struct wait_log *log);

/* The hold after `hold`, or the first for null, that has caused some of the wait; or null. */
const struct lock_hold *next_hold_of(const struct wait_log *log, const struct lock_wait *wait,
                                     const struct lock_hold *hold);
/* Adds the parts whose thread is known. Those of readers overlap. */
void split_wait(const struct wait_log *log, const struct lock_wait *wait, wait_parts_t *parts);

#endif
