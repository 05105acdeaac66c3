/* Moves the pool's records into a trace, a round at a time. One thread runs the rounds. */
#ifndef FTR_CMD_RECORD_DRAIN_DRAIN_H
#define FTR_CMD_RECORD_DRAIN_DRAIN_H

#include "cmd/record/kernel/recorder.h"
#include "cmd/record/ring/snapshots.h"
#include "cmd/record/streams/process_tree.h"
#include "cmd/record/transport/session.h"
#include "cmd/record/transport/untraced.h"
#include "utils/base/heap.h"

struct drain {
    struct stream_context context;
    struct pool_settings settings;
    struct map streams_by_id;
    struct map streams_by_tid;
    struct map images;
    struct process_tree tree;
    struct untraced_list untraced;
    struct kernel_recorder *kernel; /* the caller may start one, before the first round */
    /* It may set these too. */
    struct session *session;
    struct snapshots snapshots;
    struct series series;
    uint64_t deadline_ns;
    bool may_be_finished; /* by a trigger or a signal */

    struct workers workers;
    ARRAY(struct stream *) busy_streams;
    heap_t turns;
    size_t streams_at_last_check;
    uint64_t checked_ns; /* when the threads were last checked for life */
    uint64_t flushed_ns;
    uint64_t lost[LOSS_CAUSES]; /* as written to the trace */
    uint64_t too_deep;          /* calls */
    uint64_t wakings;           /* rounds that woke a thread */
    bool damage_written;
    bool released; /* the program has been told to stop recording */
    uint32_t stopping;
};

struct drain *drain_create(struct pool *pool, const struct pool_settings *settings,
                           struct trace_writer *writer);
void drain_destroy(struct drain *drain);

void drain_round(struct drain *drain);
/* Tells the program to stop recording. Any thread may call it. */
void drain_release(struct drain *drain);
/* Lets the program go, takes what is left, and ends every thread's calls. */
void drain_finish(struct drain *drain);

/* Runs rounds until another thread calls drain_stop. If a limit comes first, it says which. */
const char *drain_run(struct drain *drain);
void drain_stop(struct drain *drain);

uint64_t drain_lost_records(const struct drain *drain);

#endif
