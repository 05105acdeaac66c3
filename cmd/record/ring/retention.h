/*
 * Keeps the snapshots within --snapshots: the latest, and those of the slowest calls. Each is
 * written at once, and the one that it replaces is then cut out of the file. What is dropped is
 * said at once, and counted in the trace.
 */
#ifndef FTR_CMD_RECORD_RING_RETENTION_H
#define FTR_CMD_RECORD_RING_RETENTION_H

#include "cmd/record/ring/disk_work.h"

struct snapshot {
    uint64_t ns;
    char *cause;
    bool is_last; /* of the recording, which does not count */
    bool is_by_user;
    /* Of the slowest call that asked for it. If none did, 0 and UINT64_MAX. */
    uint64_t call_ns;
    uint64_t call_start_ns;
    uint64_t open_from_ns; /* when the first of its open timed calls started, or UINT64_MAX */
    uint32_t end_block;    /* its blocks are those from the end of the one before */
};

struct retention {
    struct trace_writer *writer;
    const struct disk_work *disk;
    const struct rule_table *rules;
    uint64_t most;
    uint64_t ring_size;
    bool is_stream; /* nothing can be taken back */

    ARRAY(struct snapshot) kept; /* oldest first */
    uint64_t taken;
    uint64_t dropped;
    struct snapshot worst_dropped;
    uint64_t rests_until_ns; /* as replacing snapshots must take little of the time */
};

static inline bool retention_is_full(const struct retention *retention)
{
    return retention->kept.count >= retention->most;
}

bool retention_wants(const struct retention *retention, const struct snapshot *request);
/* This and the next take the snapshot's text. */
void retention_refuse(struct retention *retention, struct snapshot request);
/* Its calls have been written. */
void retention_add(struct retention *retention, struct snapshot snapshot);
void retention_summarise(const struct retention *retention);
void retention_deinit(struct retention *retention);

#endif
