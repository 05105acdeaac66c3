/*
 * Follows a slow call's wait across threads: to the thread that held the lock or woke it, to what
 * that one waited for meanwhile, and so on, until a thread that did something else.
 */
#ifndef FTR_UTILS_ANALYSIS_EXPLAIN_WAIT_CHAIN_H
#define FTR_UTILS_ANALYSIS_EXPLAIN_WAIT_CHAIN_H

#include "utils/analysis/explain/slow_calls.h"
#include "utils/analysis/explain/thread_activity.h"
#include "utils/analysis/locks/source.h"

/* The waits of one thread for the locks of one name. */
struct chain_link {
    uint32_t name;
    bool is_contention;
    struct lock_user waiter; /* of the longest */
    uint64_t wait_ns;
    uint64_t handover_ns; /* of that, after a release or a wake */
    bool is_handover;     /* mostly, so the chain ends here */
    /* Of the path that caused most of it, and the thread that had most of that. */
    struct lock_user holder;
    uint64_t blocking_ns;
    size_t holder_count; /* of threads with that path */
};

struct wait_chain {
    struct lock_source source;
    uint64_t excess_ns; /* of the first link, over a typical call's wait for the same */
    ARRAY(struct chain_link) links;
    struct thread_activity activity; /* of the last holder */
    struct window window;            /* in which that one held the others up */
};

/* For the compared call. Null if no recorded wait has a notable part in its extra time. */
struct wait_chain *wait_chain_create(const struct slow_calls *calls, size_t rank,
                                     enum name_style style);
void wait_chain_destroy(struct wait_chain *chain);

#endif
