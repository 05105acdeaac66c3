/*
 * The memory in use over time, in a fixed number of equal steps. Each step has the moment with the
 * most, so no spike is lost, and splits that among a few *bands* of functions. Runs follow each
 * other.
 */
#ifndef FTR_UTILS_ANALYSIS_HEAP_HEAP_HISTORY_H
#define FTR_UTILS_ANALYSIS_HEAP_HEAP_HISTORY_H

#include <stdint.h>

enum { HISTORY_STEPS = 1000, HISTORY_BANDS = 8 };

struct heap_moment {
    uint64_t bytes;
    uint64_t bands[HISTORY_BANDS];
};

/* Start with all zero, and set the first two members. */
struct heap_history {
    uint64_t length_ns;                    /* of all the runs, as far as they are read */
    uint32_t functions[HISTORY_BANDS - 1]; /* of all bands but the last, which has the others */
    uint64_t run_start_ns;                 /* where the run that is being read starts in it */
    struct heap_moment now;
    uint64_t step;
    struct heap_moment highest[HISTORY_STEPS];
    uint64_t allocations[HISTORY_STEPS];
};

static inline uint64_t history_step_ns(const struct heap_history *history)
{
    return history->length_ns / HISTORY_STEPS + 1;
}

/* Moves on to a time in the present run. */
void history_reach(struct heap_history *history, uint64_t elapsed_ns);
void history_change(struct heap_history *history, uint32_t function, int64_t bytes);
/* Counts what is in use now towards the step's highest. */
void history_note(struct heap_history *history);

#endif
