/*
 * The usual source of chunks. It lends each stream its thread's chunks where they lie in the pool,
 * while the thread is still filling them, and frees them once they are read. A chunk can also hold
 * a *request*, whose thread sleeps until the chunk's state says that it is answered.
 */
#ifndef FTR_CMD_RECORD_DRAIN_POOL_SOURCE_H
#define FTR_CMD_RECORD_DRAIN_POOL_SOURCE_H

#include "cmd/record/control/plans.h"
#include "cmd/record/inject/injector.h"
#include "cmd/record/patch/patcher.h"
#include "cmd/record/streams/streams.h"
#include "cmd/record/transport/session.h"
#include "cmd/record/unwind/steps.h"

struct pool_source {
    struct chunk_source source;
    struct pool *pool;
    struct streams *streams;
    struct losses *losses;
    /* For requests. */
    struct session *session;
    struct binaries *binaries;
    struct probes *probes;
    struct patcher *patcher;
    struct injector *injector;
    struct plans *plans; /* null where no runtime asks, as in tests */
    struct step_finder *steps;

    bool is_queued[CHUNKS];
    uint64_t freed;
    uint32_t doorbell; /* as it was before the last search for requests alone */
};

extern const struct chunk_source pool_source_methods;

/* Queues the new chunks of records, and answers those that hold a request. */
void pool_source_scan(struct pool_source *source);
/* Only answers, and is cheap enough to call all through a long piece of work. */
void pool_source_answer(struct pool_source *source);

#endif
