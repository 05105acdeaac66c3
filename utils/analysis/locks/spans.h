/*
 * What a timeline shows of locks: each thread's waits, and the holds and wakes that are their
 * *causes*, with a link from each cause to its wait. A hold that kept nobody waiting is not there.
 */
#ifndef FTR_UTILS_ANALYSIS_LOCKS_SPANS_H
#define FTR_UTILS_ANALYSIS_LOCKS_SPANS_H

#include "utils/analysis/locks/tracker.h"

enum lock_span_kind { SPAN_CONTENTION, SPAN_IDLE, SPAN_HOLD, SPAN_WAKE };

struct lock_span {
    struct lock_id lock;
    struct lock_user user;
    uint64_t start_ns; /* both are within the trace's range */
    uint64_t end_ns;
    enum lock_span_kind kind;
    bool is_unfinished;
    uint64_t handover_ns; /* of contention */
    uint32_t row;         /* among its thread's waits, or among its causes; a row has no overlaps */
    uint32_t id;          /* while they are being ordered */
};

/* Indexes of spans. */
struct lock_link {
    uint32_t wait;
    uint32_t cause;
};

struct lock_spans {
    struct lock_source source;
    ARRAY(struct lock_span) spans; /* by thread, then the waits before the causes, row and time */
    ARRAY(struct lock_link) links; /* those of a wait are together, with its main cause first */
    uint64_t least_wait_ns;        /* shorter waits may have been left out */
};

static inline bool is_wait(const struct lock_span *span)
{
    return span->kind == SPAN_CONTENTION || span->kind == SPAN_IDLE;
}

static inline bool is_same_row(const struct lock_span *a, const struct lock_span *b)
{
    return a->user.thread == b->user.thread && is_wait(a) == is_wait(b) && a->row == b->row;
}

/* It keeps the longest waits, up to `most_waits` of all runs together. It must stay in place. */
void lock_spans_init(struct lock_spans *spans, const struct trace *trace, struct filters *filters,
                     enum name_style style, size_t most_waits);
void lock_spans_deinit(struct lock_spans *spans);

#endif
