/*
 * The source of chunks under --ring (libmcount/abi/ring.h). Between snapshots it reads only the
 * headers of the threads' rings. For a snapshot it gives each stream copies of the records that no
 * earlier one has taken. A *window* is a stretch of a thread's records with no hole in it.
 */
#ifndef FTR_CMD_RECORD_RING_RING_SOURCE_H
#define FTR_CMD_RECORD_RING_RING_SOURCE_H

#include "cmd/record/drain/pool_source.h"

struct ring_chunk_id {
    uint32_t stream;
    uint32_t sequence;
    uint32_t turn;
    uint32_t index;
};

struct ring_source {
    struct chunk_source source;
    struct pool *pool;
    const struct timebase *timebase;
    struct probes *probes;
    struct streams *streams;
    struct losses *losses;
    struct trace_writer *writer;
    struct pool_source *requests; /* which are answered all through a snapshot */
    uint32_t space;               /* in chunks */
    uint64_t short_call_ns;       /* see short_calls.h */

    ARRAY(struct ring_chunk_id) chunks; /* by stream and turn */
    struct map readers;                 /* by stream id */
    size_t most_live_chunks;
    bool is_in_snapshot;
    uint64_t turns; /* how many chunks the threads had filled, at their last snapshots */
};

extern const struct chunk_source ring_source_methods;

/* Lists the chunks that are in use, and has a stream made for each new ring. */
void ring_source_scan(struct ring_source *rings);
/* Tells the threads which calls to leave out, by the clock's rate as it is known now. */
void ring_source_state_limits(struct ring_source *rings);
/* Bounds what is kept: old context switches, and the rings of dead threads. */
void ring_source_trim(struct ring_source *rings, bool is_starved);
/* No window of the last scan starts before this. */
uint64_t ring_source_start_ns(struct ring_source *rings);
/*
 * Shows a copy of the last chunk that each thread has filled, or has ended in, unless that has been
 * shown before. `filled` is how many the thread has had since the last one that was shown.
 */
void ring_source_sample(struct ring_source *rings,
                        void (*take)(void *context, const struct chunk *chunk, uint32_t filled),
                        void *context);
void ring_source_copy(struct ring_source *rings);
/* Once the copies are drained: the open calls have lasted until `ns`, and dead threads are over.
 * It flushes the threads' encoders. */
void ring_source_end_window(struct ring_source *rings, uint64_t ns);
void ring_source_deinit(struct ring_source *rings);

/* No record that a snapshot takes is older than twice this, as ticks wrap in less than a day. */
#define RING_CHECKPOINT_NS (UINT64_C(2) * 3600 * 1000000000)

#endif
