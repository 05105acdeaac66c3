/* --ring: a thread's chunks are a queue of its own, and the oldest is written over. */
#include <sys/mman.h>

#include "libmcount/abi/ring.h"
#include "libmcount/transport/transport.h"

/* A chunk that has been claimed is mapped. Any other index is the program's stray write. */
static struct chunk *chunk_at(uint32_t index)
{
    void *chunk = lazy_item(&pool_arrays.rings, index % runtime.settings.ring_space);

    return chunk ? chunk : pool_arrays.rings.first;
}

static void release(uint32_t index)
{
    uint32_t *taken = lazy_item(&pool_arrays.ring_taken, index);

    if (taken)
        shared_store(taken, 0);
}

static int claim(void)
{
    struct pool *pool = runtime.pool;

    for (uint32_t index = 0; index < runtime.settings.ring_space; index++) {
        uint32_t *taken = lazy_item(&pool_arrays.ring_taken, index);

        if (taken && shared_load(taken))
            continue;
        if (!taken || !lazy_item(&pool_arrays.rings, index))
            break;
        if (!shared_replace(taken, 0, 1))
            continue;
        for (uint32_t end; (end = shared_load(&pool->ring_end)) <= index;)
            shared_replace(&pool->ring_end, end, index + 1);
        return index;
    }
    return POOL_EXHAUSTED;
}

/* Before any record is overwritten: the recorder checks the id again after it has copied. */
static void invalidate(uint32_t index)
{
    shared_swap(&chunk_at(index)->origin.id, 0);
}

static void drop_original(struct ring *ring)
{
    if (!ring->has_original)
        return;
    invalidate(ring->original);
    release(ring->original);
    ring->has_original = false;
}

static uint32_t take_oldest(struct ring *ring)
{
    uint32_t index = ring->oldest;

    /* Without its copy, it would pass for the whole of that chunk. */
    drop_original(ring);
    ring->oldest = shared_load(&chunk_at(index)->next) % runtime.settings.ring_space;
    ring->count--;
    invalidate(index);
    return index;
}

/* While a snapshot is awaited the ring grows, so that it need not wait at once. */
static int next_index(struct ring *ring)
{
    uint32_t most = runtime.settings.ring_chunks << !!shared_load(&runtime.pool->snapshot_asked);
    int index;

    while (ring->count > most)
        release(take_oldest(ring));
    index = ring->count < most ? claim() : POOL_EXHAUSTED;
    /* Most threads of a program with thousands never fill their first. */
    if (index >= 0 && ring->count)
        SYSCALL(madvise, chunk_at(index), LARGE_CHUNK_SIZE, MADV_POPULATE_WRITE);
    return index < 0 && ring->count > 1 ? (int)take_oldest(ring) : index;
}

/* Only for a few of the recorder's rounds, as the program can write to `snapshot_asked` too. */
bool ring_must_wait(struct ring *ring)
{
    const struct chunk *oldest = chunk_at(ring->oldest);
    bool was_full = ring->is_full;

    ring->is_full = ring->count >= 2 * runtime.settings.ring_chunks && !runtime.settings.drop &&
                    shared_load(&runtime.pool->snapshot_asked) &&
                    shared_load(&oldest->pin) != pin_of_copied(oldest->turn);
    if (!was_full)
        ring->full_since = pool_rounds();
    if (ring->is_full)
        shared_store(&chunk_at(ring->newest)->is_awaited, true);
    return ring->is_full && !pool_has_been_collected(ring->full_since);
}

static uint32_t copy_open_calls(const struct ring *ring, const struct stream_origin *origin,
                                struct record *open)
{
    const struct chunk *chunk = chunk_at(ring->newest);
    uint32_t used;

    if (!ring->count) {
        copy_bytes(open, ring->inherited.records, ring->inherited.count * RECORD_SIZE);
        return ring->inherited.count;
    }
    used = shared_load(&chunk->used);
    if (used > LARGE_CHUNK_SIZE)
        return 0;
    return find_open_calls(chunk->records, chunk_end(chunk, used), origin, open);
}

void ring_save_for_child(const struct ring *ring, const struct stream_origin *origin,
                         struct fork_calls *calls)
{
    if (!calls->records)
        calls->records = map_private(MOST_CONTEXT * sizeof *calls->records);
    calls->count = calls->records ? copy_open_calls(ring, origin, calls->records) : 0;
}

/* The caller has filled in its records, `context`, `used` and `opened_ticks`. */
static struct chunk *publish(struct ring *ring, uint32_t index, const struct stream_origin *origin,
                             uint32_t turn)
{
    struct chunk *chunk = chunk_at(index);

    copy_bytes(&chunk->origin.image, &origin->image, sizeof *origin - sizeof origin->id);
    chunk->sequence = ring->sequence - 1;
    chunk->turn = turn;
    chunk->fresh = chunk->used;
    chunk->pin = 0;
    chunk->is_awaited = false;
    /* The id comes last, as it tells the recorder that the rest is sound. */
    shared_swap(&chunk->origin.id, origin->id);
    if (ring->count > 1)
        chunk_at(ring->before_newest)->next = index;
    else
        ring->oldest = index;
    ring->newest = index;
    if (shared_load(&runtime.pool->ring_is_watched) &&
        shared_swap(&runtime.pool->ring_is_watched, 0))
        pool_ring_doorbell();
    return chunk;
}

/* Null if the newest chunk is to stay as it is. */
static struct chunk *compact(struct ring *ring, const struct stream_origin *origin, uint32_t turn)
{
    const struct chunk *full = chunk_at(ring->newest);
    int index = ring->has_original ? (int)ring->original : claim();
    struct chunk *copy = index < 0 ? NULL : chunk_at(index);
    bool is_pinned;

    if (!copy)
        return NULL;
    /* A full barrier: a recorder whose pin is not seen here finds the old original gone, and the
     * newest chunk full. */
    invalidate(index);
    is_pinned = shared_load(&full->pin) ||
                (ring->has_original && copy->sequence == full->sequence && shared_load(&copy->pin));
    ring->has_original = !is_pinned && chunk_compact(full, origin, copy);
    if (!ring->has_original) {
        release(index);
        return NULL;
    }
    ring->original = ring->newest;
    copy->opened_ticks = full->opened_ticks;
    return publish(ring, index, origin, turn);
}

struct chunk *ring_advance(struct ring *ring, const struct stream_origin *origin, uint32_t turn)
{
    /* A snapshot's scan may have listed the original, and missed its copy. */
    bool may_compact = ring->count && shared_load(&runtime.pool->short_call_ticks) &&
                       !shared_load(&runtime.pool->ring_is_copied);
    struct chunk *chunk = may_compact ? compact(ring, origin, turn) : NULL;
    int index;

    if (chunk)
        return chunk;
    index = next_index(ring);
    if (index < 0)
        return NULL;
    chunk = chunk_at(index);
    chunk->origin.id = 0;
    chunk->context = copy_open_calls(ring, origin, chunk->records);
    chunk->settled = chunk->context;
    /* There may be one at the end of the chunk before. */
    chunk->follows_hint = true;
    chunk->used = sizeof *chunk + chunk->context * RECORD_SIZE;
    chunk->opened_ticks = pool_ticks();
    ring->before_newest = ring->newest;
    ring->count++;
    ring->sequence++;
    return publish(ring, index, origin, turn);
}
