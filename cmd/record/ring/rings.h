/*
 * The recorder's view of the threads' rings (libmcount/abi/ring.h). Between snapshots it reads only
 * their headers. A snapshot gives each stream copies of the records that no earlier one has taken.
 */
#ifndef FTR_CMD_RECORD_RING_RINGS_H
#define FTR_CMD_RECORD_RING_RINGS_H

#include "cmd/record/streams/stream.h"

struct ring_chunk_id {
    uint32_t stream;
    uint32_t sequence;
    uint32_t index;
};

struct rings {
    struct stream_context *context;
    uint32_t space;
    ARRAY(struct ring_chunk_id) chunks; /* by stream and sequence */
    struct map readers;                 /* by stream id */
    size_t most_live_chunks;
};

typedef struct stream *stream_finder_t(void *argument, const struct stream_origin *origin);

/* Lists the chunks that are in use, and has a stream made for each new ring. */
void rings_scan(struct rings *rings, stream_finder_t *find, void *argument);
/* Bounds what is kept: old context switches, and the rings of dead threads. */
void rings_trim(struct rings *rings, bool is_starved);
void rings_copy(struct rings *rings);
/* Once the copies are drained: the open calls have lasted until `ns`, and dead threads are over. */
void rings_end_window(struct rings *rings, uint64_t ns);
void rings_deinit(struct rings *rings);

/* No record that a snapshot takes is older than twice this, as ticks wrap in less than a day. */
#define RING_CHECKPOINT_NS (UINT64_C(2) * 3600 * 1000000000)

#endif
