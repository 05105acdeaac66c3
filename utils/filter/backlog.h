/*
 * The output of a thread's filter. Events can be held back until it is known whether their call is
 * kept. What went on between the events that are written (the tracer's pauses, the hooks of the
 * other calls, the counters) is added up and written with them, so it stays in the kept caller.
 */
#ifndef FTR_UTILS_FILTER_BACKLOG_H
#define FTR_UTILS_FILTER_BACKLOG_H

#include "utils/trace/write/stored_event.h"

enum { MOST_COUNTERS = 32 };

/* Since the thread's start. */
struct running_sums {
    uint64_t paused_ns;
    uint64_t hooks_ps;
};

struct held_event {
    struct stored_event event;
    struct running_sums sums;
    uint32_t own_hook_ps;
    uint32_t counter_count;
    size_t bytes_at; /* of its counters, then its note */
    bool is_void;
    bool is_counted; /* among the trace's calls */
};

struct backlog {
    struct call_encoder encoder;
    /* The caller adds to these two. */
    struct running_sums sums;
    uint64_t counters[MOST_COUNTERS];
    uint32_t counter_count;

    struct running_sums written;
    uint64_t written_counters[MOST_COUNTERS];
    uint64_t first_hidden_ps; /* what came before the first event of the encoder's block, if any */
    ARRAY(struct held_event) held;
    bytes_t bytes;
    uint64_t first; /* places count from the thread's start; this is the first that is held */
    bytes_t note;
};

void backlog_init(struct backlog *backlog, struct trace_writer *writer, uint32_t thread);
void backlog_deinit(struct backlog *backlog);

/* Nothing has gone on since the last event that was written, apart from this much of a hook. */
static inline bool backlog_owes_nothing(const struct backlog *backlog, uint32_t own_hook_ps)
{
    return backlog->sums.hooks_ps - own_hook_ps == backlog->written.hooks_ps &&
           backlog->sums.paused_ns == backlog->written.paused_ns && !backlog->counter_count;
}

/* Only while nothing is held. `own_hook_ps` is the part of the sums that is this event's. */
void backlog_write(struct backlog *backlog, const struct stored_event *event, uint32_t own_hook_ps,
                   bool is_counted);
void backlog_hold(struct backlog *backlog, const struct stored_event *event, uint32_t own_hook_ps,
                  bool is_counted);

static inline uint64_t backlog_end(const struct backlog *backlog)
{
    return backlog->first + backlog->held.count;
}

/* Writes the events before this place. */
void backlog_release(struct backlog *backlog, uint64_t end);
void backlog_drop(struct backlog *backlog, uint64_t from, uint64_t end);

#endif
