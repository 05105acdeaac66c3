/*
 * Under --ring the program must not wait for the disk, or for whoever reads the trace from a pipe.
 * So the writer holds its blocks in memory, and another thread takes them to the file while the
 * draining thread answers the program's requests.
 */
#ifndef FTR_CMD_RECORD_RING_DISK_WORK_H
#define FTR_CMD_RECORD_RING_DISK_WORK_H

#include "cmd/record/drain/pool_source.h"

struct disk_work {
    struct pool *pool;
    struct pool_source *requests;
    struct trace_writer *writer;
};

/*
 * Writes the blocks that are held, then does `job` unless that is null, and returns when both are
 * done. An answer can add entries and functions meanwhile, so the job must keep away from those.
 */
void disk_work_do(const struct disk_work *disk, void (*job)(void *argument), void *argument);

#endif
