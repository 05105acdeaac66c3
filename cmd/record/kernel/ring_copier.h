/*
 * A thread that does nothing but move records from small rings to their backlogs. Samples with
 * stacks fill such a ring sooner than the draining thread may read a binary's symbols.
 */
#ifndef FTR_CMD_RECORD_KERNEL_RING_COPIER_H
#define FTR_CMD_RECORD_KERNEL_RING_COPIER_H

#include "cmd/record/kernel/perf_rings.h"

/* All zero is a stopped one. */
struct ring_copier {
    struct perf_rings *rings; /* null unless it runs */
    pthread_t thread;
    int stop_descriptor;
};

/* Does nothing if the rings have no backlogs. Without a thread, their reader still fills those. */
void ring_copier_start(struct ring_copier *copier, struct perf_rings *rings);
void ring_copier_stop(struct ring_copier *copier);

#endif
