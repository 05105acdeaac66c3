/*
 * Gives one run's events of the heap, or of locks, in the order of their times. It ignores the
 * trace's range and filter, as what is held at any time depends on all that came before. Where a
 * thread's blocks are missing or malformed, it gives a RESOURCE_GAP.
 */
#ifndef FTR_UTILS_TRACE_RESOURCES_READER_H
#define FTR_UTILS_TRACE_RESOURCES_READER_H

#include "utils/base/heap.h"
#include "utils/trace/read/trace.h"
#include "utils/trace/resources/event.h"

struct resource_reader {
    const struct trace *trace;
    const struct run *run;
    ARRAY(struct resource_block) blocks; /* by their starts */
    size_t next_block;
    struct map blocks_left; /* how many each image has */
    uint32_t *sequences;    /* of each thread's next block; 0 before its first */
    heap_t open;            /* by the times of their next events */
    struct open_block *current;
    ZSTD_DCtx *decompressor;
    bytes_t payload;
};

/* The type is BLOCK_HEAP or BLOCK_LOCKS. */
void resource_reader_init(struct resource_reader *reader, const struct trace *trace,
                          const struct run *run, enum block_type type);
void resource_reader_deinit(struct resource_reader *reader);
/* False at the end. Malformed blocks are added to the trace's damage. */
bool resource_reader_next(struct resource_reader *reader, struct resource_event *event);

/* Whether this run, or any, was recorded with --heap or with --locks. */
bool run_has_resources(const struct trace *trace, const struct run *run, enum block_type type);
bool trace_has_resources(const struct trace *trace, enum block_type type);

#endif
