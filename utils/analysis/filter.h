/*
 * Applies the rules to one thread's events, for the recorder and the readers alike.
 *
 * Whether a call is *visible* is known at its entry, from its callers: -F, -N, -H, -D. Whether it
 * is *wanted* may be known only at its end: -t, -C. A visible call is kept if it, or any call
 * inside it, is wanted.
 */
#ifndef FTR_UTILS_ANALYSIS_FILTER_H
#define FTR_UTILS_ANALYSIS_FILTER_H

#include "utils/analysis/backlog.h"
#include "utils/analysis/rules.h"

struct filtered_call {
    uint64_t start_ns; /* on a clock that stops for the tracer */
    uint64_t least_ns;
    uint64_t held_from; /* its entry in the backlog, with the notes before that */
    uint64_t held_end;
    uint32_t function;
    uint32_t levels; /* left for its callees */
    bool is_inside;  /* an -F */
    bool is_blocked;
    bool has_user_caller;
    bool is_visible;
    bool is_carried;
    bool is_candidate; /* wanted if it lasts long enough */
};

struct thread_filter {
    const struct rulebook *rules;
    const struct hook_cost *costs; /* by kind of function */
    struct backlog backlog;
    ARRAY(struct filtered_call) calls;
    size_t visible;
    size_t undecided; /* of the visible calls; while there are any, events are held back */
    size_t decided;   /* the calls before this one are not among them */
    uint64_t now_ns;
    uint64_t uncharged_ns;
    uint64_t hook_ns; /* the time of the last hook, on the clock of `start_ns` */
    uint64_t trailing_ps;
    enum note_type attached_type;
    bytes_t attached;
};

void filter_init(struct thread_filter *filter, const struct rulebook *rules,
                 const struct hook_cost *costs, struct trace_writer *writer, uint32_t thread);
/* Open calls end at the last event. */
void filter_deinit(struct thread_filter *filter);

/* An exit with no call open is ignored. */
void filter_take(struct thread_filter *filter, struct stored_event event);
void filter_end_calls(struct thread_filter *filter, uint64_t ns);
/* Call it between blocks: it lets go of the open calls that have lasted long enough already. */
void filter_settle(struct thread_filter *filter);

#endif
