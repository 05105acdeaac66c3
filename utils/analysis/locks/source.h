/*
 * A trace as the analyses of locks see it: the paths of its events, and the *names* of its locks.
 * A name is a variable or, for a lock that is in none, the place where it was first taken. So the
 * locks of a million objects have one name.
 */
#ifndef FTR_UTILS_ANALYSIS_LOCKS_SOURCE_H
#define FTR_UTILS_ANALYSIS_LOCKS_SOURCE_H

#include "utils/analysis/locks/roles.h"
#include "utils/analysis/stacks/paths.h"
#include "utils/trace/read/pass.h"

struct lock_name {
    struct rb_node node;
    uint32_t index;
    enum lock_kind kind;
    const struct variable_entry *variable; /* null if it has none */
    struct path_frame place;
    bool has_place;
};

/* Who took a lock, waited for it or woke its waiters, and where. */
struct lock_user {
    uint32_t thread; /* NO_THREAD if that is not known */
    uint32_t stack;
};
#define UNKNOWN_USER ((struct lock_user){NO_THREAD, 0})

struct lock_source {
    const struct trace *trace;
    struct catalog catalog;
    struct path_tree tree;
    struct path_finder finder;
    struct filters no_filters;
    enum name_style style;
    ARRAY(struct lock_name *) names;
    struct rb_tree by_identity;
    ARRAY(enum wait_role) roles; /* of each function; 0 until it is needed */
    struct map stack_roles;      /* by run and stack */
};

/* `filters` may be null. The source must stay in place. */
void lock_source_init(struct lock_source *source, const struct trace *trace,
                      struct filters *filters, enum name_style style);
void lock_source_deinit(struct lock_source *source);

struct event_path path_of_user(struct lock_source *source, struct lock_user user);
/* Its index in `names`, for the first event that takes a lock or waits for it. */
uint32_t name_lock(struct lock_source *source, const struct resource_event *event);
/* What the stack shows a futex or a condition variable to be part of. */
enum wait_role role_of_wait(struct lock_source *source, const struct resource_event *wait);

static inline enum lock_kind kind_of_lock(const struct resource_event *event)
{
    return event->detail & ~LOCK_OF_PROCESSES;
}

static inline const struct run *run_of_thread(const struct trace *trace, uint32_t thread)
{
    return &trace->runs.items[trace->threads.items[thread].run];
}

#endif
