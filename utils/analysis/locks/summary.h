/* What `ftr locks` shows: the sums for each name of a lock, and the threads that ended up blocked.
 */
#ifndef FTR_UTILS_ANALYSIS_LOCKS_SUMMARY_H
#define FTR_UTILS_ANALYSIS_LOCKS_SUMMARY_H

#include "utils/analysis/locks/tracker.h"

struct path_time {
    struct rb_node node;
    uint32_t path; /* EMPTY_PATH if it is not known */
    uint64_t time_ns;
    uint64_t count; /* of waits */
};

struct lock_row {
    uint32_t name;
    uint64_t locks; /* that were taken */
    uint64_t acquisitions;
    uint64_t hold_ns;
    uint64_t contentions;
    uint64_t wait_ns;
    uint64_t handover_ns; /* of that */
    uint64_t longest_wait_ns;
    uint64_t idle_waits;
    uint64_t idle_ns;
    /* Of struct path_time. */
    struct rb_tree waiters;
    struct rb_tree holders;
    struct rb_tree idlers;
};

struct lock_summary {
    struct lock_source *source;
    ARRAY(struct lock_row) rows; /* by `wait_ns`, then `idle_ns`, then `hold_ns` */
    blocked_threads_t blocked;
};

typedef ARRAY(struct path_time) path_times_t;

/* Which lines tell two paths apart. */
enum path_detail { BY_FUNCTIONS, BY_LAST_LINE };

void lock_summary_init(struct lock_summary *summary, struct lock_source *source);
void lock_summary_deinit(struct lock_summary *summary);
/* Longest first. Of the paths that are merged, the longest stands for all. */
path_times_t order_paths(struct path_tree *tree, const struct rb_tree *paths,
                         enum path_detail detail);

#endif
