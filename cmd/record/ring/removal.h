/*
 * Cuts a snapshot out of the trace that is being written. A copy without it takes the file's name,
 * so that whoever is reading the file, or opens it after a crash, has a whole trace.
 */
#ifndef FTR_CMD_RECORD_RING_REMOVAL_H
#define FTR_CMD_RECORD_RING_REMOVAL_H

#include "utils/filter/rules.h"
#include "utils/trace/write/writer.h"

struct snapshot_removal {
    /* The snapshot's blocks, by their numbers in the run. */
    uint32_t first_block;
    uint32_t end_block;
    /* A later snapshot has only what no earlier one has, so its slow call may start in this one. */
    uint64_t needed_from_ns;
    uint64_t most_needed_bytes;
    bool is_first;    /* of the run, which then gains a block after its first */
    uint32_t removed; /* the result: how many blocks have gone */
};

/* The writer must be flushed, and goes on in the copy. After a failure, nothing has changed. */
bool remove_snapshot(struct trace_writer *writer, const struct rule_table *rules,
                     struct snapshot_removal *removal, struct error *error);

#endif
