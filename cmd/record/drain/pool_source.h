/*
 * The usual source of chunks. It lends each stream its thread's chunks where they lie in the pool,
 * while the thread is still filling them, and frees them once they are read.
 */
#ifndef FTR_CMD_RECORD_DRAIN_POOL_SOURCE_H
#define FTR_CMD_RECORD_DRAIN_POOL_SOURCE_H

#include "cmd/record/drain/requests.h"

struct pool_source {
    struct chunk_source source;
    struct pool *pool;
    struct streams *streams;
    const struct requests *requests;
    struct losses *losses;

    bool is_queued[CHUNKS];
    uint64_t freed;
};

extern const struct chunk_source pool_source_methods;

/* Queues the new chunks of records, and answers those that hold a request. */
void pool_source_scan(struct pool_source *source);

#endif
