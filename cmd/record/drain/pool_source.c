#include "cmd/record/drain/pool_source.h"

#include <limits.h>

static void release(struct chunk_source *source, const struct queued_chunk *chunk)
{
    struct pool_source *own = (struct pool_source *)source;
    size_t index = chunk->state - own->pool->states;

    /* By this a thread whose id has come back sees that the chunk is no longer its own. */
    chunk->chunk->origin.id = 0;
    shared_store(&own->pool->states[index], CHUNK_FREE);
    own->is_queued[index] = false;
    own->freed++;
}

const struct chunk_source pool_source_methods = {.release = release};

static bool queue_chunk(struct pool_source *source, uint32_t index)
{
    struct chunk *shared = pool_chunk(source->pool, index), header;

    memcpy(&header, shared, sizeof header);
    if (!header.origin.id || header.origin.pid <= 0 || header.origin.tid <= 0 ||
        header.used > chunk_size(index))
        return false;
    stream_add_chunk(streams_get(source->streams, &header.origin),
                     (struct queued_chunk){shared, &source->pool->states[index], chunk_size(index),
                                           header.sequence, &source->source});
    return source->is_queued[index] = true;
}

void pool_source_scan(struct pool_source *source)
{
    struct pool *pool = source->pool;

    for (uint32_t index = 0; index < CHUNKS; index++) {
        uint32_t state = shared_load(&pool->states[index]);

        if (state <= CHUNK_CLAIMED || state == CHUNK_ANSWERED || source->is_queued[index])
            continue;
        if (state == CHUNK_REQUEST) {
            requests_answer(source->requests, pool_chunk(pool, index));
            shared_store(&pool->states[index], CHUNK_ANSWERED);
            futex_wake(&pool->states[index], INT_MAX);
        } else if (state > CHUNK_ANSWERED || !queue_chunk(source, index)) {
            source->losses->is_damaged = true;
            shared_store(&pool->states[index], CHUNK_FREE);
        }
    }
}
