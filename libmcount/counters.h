/*
 * Counters, for --counter. A thread counts the program's events in stretches: a guard ends one, and
 * its end starts the next, so what the runtime causes under a guard is in no stretch.
 */
#ifndef FTR_LIBMCOUNT_COUNTERS_H
#define FTR_LIBMCOUNT_COUNTERS_H

#include "libmcount/counter_page.h"
#include "libmcount/runtime.h"

#pragma GCC visibility push(hidden)

struct counter_sample {
    struct raw_count raw;
    bool is_good;
};

struct counting {
    uint32_t image; /* that the pages are mapped in; 0 if the thread is not counting */
    bool is_running;
    bool is_waiting; /* the stretch is the runtime's */
    counter_page_t *pages[MAX_COUNTERS];
    struct counter_sample starts[MAX_COUNTERS];
    struct counter_reading readings[MAX_COUNTERS];
};

/* counters.c */
/* If a later destructor makes a traced call, the counters start again. */
void counters_end_thread(void);
/* For the guards, with signals blocked. Resume if the pause returned true. */
bool counters_pause(void);
void counters_resume(void);
/* Leaves out the stretch since the last guard, in which the runtime has waited. */
void counters_skip(void);
void counters_add(struct payload *payload);
/* A reading by itself, before a record that can end calls. It may start this thread's counters. */
void counters_mark(bool may_start);

/* counter_events.c */
/* Maps the perf events among the settings' counters for this thread. Those that fail are null. */
void counter_events_open(counter_page_t **pages);
void counter_events_close(counter_page_t **pages);

static inline size_t counter_count(void)
{
    return runtime.settings.counters.count <= MAX_COUNTERS ? runtime.settings.counters.count : 0;
}

#pragma GCC visibility pop

#endif
