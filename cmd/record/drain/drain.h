/*
 * The loop of the draining thread. Each *round* has these steps, in this order:
 *
 *  1. See which threads have ended. All their records are then older than step 2.
 *  2. Read the clocks. The round takes only the records from before that.
 *  3. Collect the chunks, and then the kernel's events, which need their threads' streams.
 *  4. Drain the streams, and remove those of the threads from step 1.
 *
 * A source that holds its records back, as a ring does, takes the same steps with its own between.
 */
#ifndef FTR_CMD_RECORD_DRAIN_DRAIN_H
#define FTR_CMD_RECORD_DRAIN_DRAIN_H

#include "cmd/record/control/switches.h"
#include "cmd/record/drain/pool_source.h"
#include "cmd/record/host/clock_steps.h"
#include "cmd/record/kernel/recorder.h"
#include "cmd/record/output/feed.h"
#include "cmd/record/output/series.h"

struct drain_round {
    uint64_t start_ns;
    bool is_last;
    bool is_starved; /* a thread has found no free chunk */
};

struct drain {
    struct pool *pool;
    struct timebase *timebase;
    struct pool_source *chunks;
    struct kernel_recorder *kernel;
    struct streams *streams;
    struct switches *switches;
    struct losses *losses;
    struct series *series;
    struct trace_writer *writer;
    void (*take_round)(void *context, struct drain *drain, struct drain_round round);
    void *context;
    uint32_t backlog; /* as in the pool's settings */
    uint64_t flushed_ns;
    struct feed *feed;
    uint64_t moved_ns; /* to another CPU */
    struct clock_step wall_clock;

    /* Called once the last records are taken, before the slow work that ends a trace; or null. */
    void (*after_records)(void *context);
    void *after_context;
    /* Called between two rounds, and may run more of them; or null. */
    void (*between_rounds)(void *context);
    void *between_context;
    uint64_t wakings; /* rounds that woke a thread */
    uint32_t stopping;
};

/* Runs rounds until another thread calls drain_stop. If a limit comes first, it says which. */
const char *drain_run(struct drain *drain);
void drain_stop(struct drain *drain);
void drain_round(struct drain *drain, bool is_last);
/* Lets the program go, takes what is left, and ends every thread's calls. */
void drain_finish(struct drain *drain);

/* The usual `take_round`, which writes records as they come. */
void drain_take_records(void *context, struct drain *drain, struct drain_round round);
/* For another: steps 1 and 3. */
void drain_check(struct drain *drain, struct drain_round round, bool is_urgent);
void drain_collect(struct drain *drain);
void drain_wake_threads(struct drain *drain);
void drain_flush(struct drain *drain);

#endif
