/*
 * A recorder over a pool in private memory, with the caller in the place of the runtime. Probe N,
 * from 1 to PLAIN_PROBES, is a function without a name at address N.
 */
#ifndef FTR_TESTS_SUPPORT_PLAIN_POOL_H
#define FTR_TESTS_SUPPORT_PLAIN_POOL_H

#include "cmd/record/recorder.h"

enum { PLAIN_PROBES = 15, PLAIN_THREADS = 4, PLAIN_STACK_SIZE = 1 << 20 };

struct plain_pool {
    void *mapping;
    struct pool *pool;
    struct record_options options;
    struct session session;
    struct destination destination;
    struct recorder *recorder;
    uint32_t chunks; /* the small ones are taken in order, each once */
    struct plain_thread {
        uint32_t chunk; /* 0 before its first record */
        uint32_t sequence;
    } threads[PLAIN_THREADS];
};

/* It must not move. */
void plain_pool_init(struct plain_pool *plain);
/* Ends the recording, and gives its file. */
bytes_t plain_pool_finish(struct plain_pool *plain);

/* Makes a record, timed now. */
void plain_pool_record(struct plain_pool *plain, uint32_t thread, uint32_t kind, uint32_t detail,
                       uint64_t value);
/* The thread's next record goes into a new chunk. */
void plain_pool_end_chunk(struct plain_pool *plain, uint32_t thread);

static inline uint64_t plain_stack_top(uint32_t thread)
{
    return (thread + UINT64_C(1)) << 24;
}

#endif
