/*
 * Cuts a snapshot out of the trace that is being written. A copy without it takes the file's name,
 * so that whoever is reading the file, or opens it after a crash, has a whole trace.
 */
#ifndef FTR_CMD_RECORD_RING_REMOVAL_H
#define FTR_CMD_RECORD_RING_REMOVAL_H

#include "utils/base/error.h"
#include "utils/trace/write/writer.h"

struct snapshot_removal {
    struct trace_writer *writer;
    ARRAY(bool) is_counted; /* by function: whether its calls are among the writer's `calls` */
    /* The snapshot's blocks, by their numbers in the run. */
    uint32_t first_block;
    uint32_t end_block;
    /* A later snapshot has only what no earlier one has, so its slow call may start in this one. */
    uint64_t needed_from_ns;
    uint64_t most_needed_bytes;
    bool is_first; /* of the run, which then gains a block after its first */

    bool is_done;
    struct error error; /* if it is not */
    uint32_t removed;   /* blocks */
};

/* The writer must be flushed, and goes on in the copy. After a failure, nothing has changed. */
void remove_snapshot(struct snapshot_removal *removal);

#endif
