/*
 * Counters, for --counter. A thread counts the program's events in stretches: a guard ends one, and
 * its end starts the next, so what the runtime causes under a guard is in no stretch.
 */
#ifndef FTR_LIBMCOUNT_COUNTERS_COUNTERS_H
#define FTR_LIBMCOUNT_COUNTERS_COUNTERS_H

#include "libmcount/counters/page.h"
#include "libmcount/transport/payload.h"
#include "libmcount/transport/thread.h"

#pragma GCC visibility push(hidden)

/* counters.c */
void counters_start(void);
/* If a later destructor makes a traced call, the counters start again. */
void counters_end_thread(void);
void counters_add(struct payload *payload);
/* A reading by itself, before a record that can end calls. It may start this thread's counters. */
void counters_mark(bool may_start);

/* events.c */
/* Maps the perf events among the settings' counters for this thread. Those that fail are null. */
void counter_events_open(counter_page_t **pages);
void counter_events_close(counter_page_t **pages);

static inline size_t counter_count(void)
{
    return runtime.settings.counters.count <= MAX_COUNTERS ? runtime.settings.counters.count : 0;
}

#pragma GCC visibility pop

#endif
