/*
 * A trace's events in the order of their times, run by run: a heap over the threads. Only the
 * threads that are alive at the moment hold a decoded block.
 */
#ifndef FTR_UTILS_TRACE_READ_TIMELINE_H
#define FTR_UTILS_TRACE_READ_TIMELINE_H

#include "utils/base/heap.h"
#include "utils/trace/read/decoder.h"

struct timeline_event {
    enum event_kind kind;
    enum call_origin origin;
    enum call_end end;
    uint32_t thread;
    uint32_t function;
    uint32_t depth; /* of the call, from 0; for other events, the number of open calls */
    uint64_t time_ns;
    uint64_t previous_ns; /* of the thread's event before */
    uint64_t total_ns;
    uint64_t id; /* of a call that is suspended, resumed or abandoned */
    uint64_t amount;
    enum note_type note_type; /* NOTE_MARK or NOTE_COUNTERS */
    /* That note, an entry's arguments or a return's result; valid until the next timeline_next. */
    struct cursor values;
};

struct timeline_thread;

struct timeline {
    struct trace *trace;
    bool by_thread;      /* one thread after another instead */
    bool skips_counters; /* the caller may set it, before the first event */
    ZSTD_DCtx *decompressor;
    struct timeline_thread *threads;
    struct timeline_thread *current;
    heap_t waiting;
    uint32_t next_run;
};

/* `chosen` has a flag for each thread of the trace, or is null for all. */
void timeline_init(struct timeline *timeline, struct trace *trace, const bool *chosen,
                   bool by_thread);
void timeline_deinit(struct timeline *timeline);

/* False at the end. */
bool timeline_next(struct timeline *timeline, struct timeline_event *event);
/* The next event of the same thread as the last one, or null. */
const struct timeline_event *timeline_peek(const struct timeline *timeline);
/* Drops that event. */
void timeline_skip(struct timeline *timeline);

/* For a hot loop, which reads the thread by itself. */
struct timeline_turn {
    struct call_reader reader; /* past the event that was peeked at */
    uint64_t end_ns;           /* after this, another thread's event comes first */
};

/* There must be an event to peek at, which is the caller's if this succeeds. */
bool timeline_lend(const struct timeline *timeline, struct timeline_turn *turn);
/* Ends the turn, with the last read, which the caller has not used. Its `previous_ns` is too early.
 */
void timeline_take_back(struct timeline *timeline, struct call_reader reader,
                        struct call_event event, bool found);

#endif
