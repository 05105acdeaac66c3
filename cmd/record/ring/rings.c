#include "cmd/record/ring/rings.h"

#include "cmd/record/host/procfs.h"
#include "libmcount/abi/ring.h"
#include "utils/base/heap.h"
#include "utils/base/units.h"

/* A thread that switches this often without filling its ring has its window shortened. */
enum { MOST_NEW_INTERVALS = 1 << 16 };

struct ring_position {
    uint32_t sequence;
    uint32_t offset;
    uint64_t ticks; /* no record after this place is older */
};

struct ring_reader {
    struct stream *stream;
    struct ring_position next; /* nothing before it is wanted */
    bool continues;            /* the stream has taken all up to `next` */
    struct ring_position checkpoint;
    size_t intervals_at_checkpoint;
    /* Its part of the last scan. */
    const struct ring_chunk_id *chunks;
    size_t count;
};

/* By the id of their stream. The body may release the reader. */
#define for_each_reader(reader, rings)                                                             \
    for (struct ring_reader * (reader) = map_at_or_above(&(rings)->readers, 0), *next_;            \
         (reader) && (next_ = reader_after(rings, reader), true); (reader) = next_)

static struct ring_reader *reader_after(struct rings *rings, const struct ring_reader *reader)
{
    return map_at_or_above(&rings->readers, reader->stream->origin.id + UINT64_C(1));
}

static int compare_ids(const void *left, const void *right)
{
    const struct ring_chunk_id *a = left, *b = right;

    return a->stream != b->stream ? COMPARE(a->stream, b->stream)
                                  : COMPARE(a->sequence, b->sequence);
}

static bool is_unchanged(const struct chunk *chunk, struct ring_chunk_id seen)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return shared_load(&chunk->origin.id) == seen.stream &&
           shared_load(&chunk->sequence) == seen.sequence;
}

static struct chunk *chunk_of(const struct rings *rings, struct ring_chunk_id seen)
{
    return ring_chunk(rings->context->pool, seen.index);
}

static void list_chunk(struct rings *rings, uint32_t index, stream_finder_t *find, void *argument)
{
    const struct chunk *chunk = ring_chunk(rings->context->pool, index);
    struct ring_chunk_id seen = {.stream = shared_load(&chunk->origin.id), .index = index};
    struct stream_origin origin = chunk->origin;

    seen.sequence = shared_load(&chunk->sequence);
    if (!seen.stream || origin.id != seen.stream || !is_unchanged(chunk, seen))
        return;
    if (origin.pid <= 0 || origin.tid <= 0) {
        rings->context->damaged = true;
        return;
    }
    if (!map_get(&rings->readers, seen.stream)) {
        struct ring_reader *reader = allocate(1, sizeof *reader);

        reader->stream = find(argument, &origin);
        reader->stream->has_ring = reader->stream->is_kept = true;
        reader->checkpoint.ticks = rings->context->timebase.from.ticks;
        map_put(&rings->readers, seen.stream, reader);
    }
    array_add(&rings->chunks, seen);
}

void rings_scan(struct rings *rings, stream_finder_t *find, void *argument)
{
    struct pool *pool = rings->context->pool;
    uint32_t end = shared_load(&pool->ring_end);

    rings->chunks.count = 0;
    for (uint32_t index = 0; index < MIN(end, rings->space); index++)
        if (shared_load(&pool->ring_taken[index]))
            list_chunk(rings, index, find, argument);
    array_sort(&rings->chunks, compare_ids);
    for_each_reader(reader, rings)
        reader->count = 0;
    array_for_each(seen, &rings->chunks) {
        struct ring_reader *reader = map_get(&rings->readers, seen->stream);

        if (!reader->count++)
            reader->chunks = seen;
    }
}

static void release(struct rings *rings, struct ring_reader *reader)
{
    for (size_t i = 0; i < reader->count; i++) {
        chunk_of(rings, reader->chunks[i])->origin.id = 0;
        shared_store(&rings->context->pool->ring_taken[reader->chunks[i].index], 0);
    }
    reader->stream->is_kept = false;
    free(map_remove(&rings->readers, reader->stream->origin.id));
}

/* Early enough to be before that moment, however the clock has been slewed since. */
static uint64_t surely_before_ns(const struct timebase *timebase, uint64_t ticks)
{
    uint64_t age_ns =
        timebase_duration_ns(timebase, timebase->to.ticks - MIN(ticks, timebase->to.ticks));

    return timebase->to.ns - MIN(age_ns + age_ns / 500 + NS_PER_MS, timebase->to.ns);
}

static bool is_before(struct ring_position a, struct ring_position b)
{
    return a.sequence != b.sequence ? a.sequence < b.sequence : a.offset < b.offset;
}

static void trim_window(struct rings *rings, struct ring_reader *reader)
{
    const struct timebase *timebase = &rings->context->timebase;
    struct ring_chunk_id oldest = reader->chunks[0], newest = reader->chunks[reader->count - 1];
    struct ring_position start = {oldest.sequence, 0, chunk_of(rings, oldest)->opened_ticks};
    struct ring_position now = {newest.sequence, shared_load(&chunk_of(rings, newest)->used),
                                timebase->to.ticks};
    struct off_cpu *off_cpu = &reader->stream->off_cpu;
    bool is_due =
        off_cpu->queue.count - off_cpu->first >
            reader->intervals_at_checkpoint + MOST_NEW_INTERVALS ||
        timebase_duration_ns(timebase, now.ticks - reader->checkpoint.ticks) > RING_CHECKPOINT_NS;

    if (!is_unchanged(chunk_of(rings, oldest), oldest) ||
        !is_unchanged(chunk_of(rings, newest), newest))
        return;
    if (is_due && !is_before(reader->checkpoint, start))
        start = reader->checkpoint;
    if (is_before(reader->next, start) || (is_due && reader->next.ticks < start.ticks)) {
        reader->next = start;
        reader->continues = false;
    }
    if (!reader->continues)
        stream_forget_off_cpu(reader->stream, surely_before_ns(timebase, reader->next.ticks));
    if (is_due) {
        reader->checkpoint = now;
        reader->intervals_at_checkpoint = off_cpu->queue.count - off_cpu->first;
    }
}

/* The dead may keep as much as the living ever had, so a crash loses nothing. */
void rings_trim(struct rings *rings, bool is_starved)
{
    heap_t dead = {0};
    size_t dead_chunks = 0;

    for_each_reader(reader, rings) {
        if (reader->count)
            trim_window(rings, reader);
        if (reader->stream->dead) {
            dead_chunks += reader->count;
            heap_push(&dead, (struct heap_entry){reader->stream->alive_ns,
                                                 reader->stream->origin.id, reader});
        }
    }
    rings->most_live_chunks = MAX(rings->most_live_chunks, rings->chunks.count - dead_chunks);
    while (dead.count &&
           dead_chunks > (is_starved ? rings->space / 4 : rings->most_live_chunks + LARGE_CHUNKS)) {
        struct ring_reader *oldest = heap_pop(&dead).value;

        dead_chunks -= oldest->count;
        oldest->stream->is_cut = true;
        release(rings, oldest);
    }
    array_free(&dead);
}

/* Null if it has been written over. */
static struct chunk *copy_chunk(struct rings *rings, struct ring_chunk_id seen)
{
    const struct chunk *chunk = chunk_of(rings, seen);
    uint32_t used = shared_load(&chunk->used);
    struct chunk *copy;

    if (used < sizeof *chunk || used > LARGE_CHUNK_SIZE || used % RECORD_SIZE) {
        rings->context->damaged |= is_unchanged(chunk, seen);
        return NULL;
    }
    /* With room for the record that opens a window. */
    copy = memcpy(reallocate(NULL, used + RECORD_SIZE, 1), chunk, used);
    copy->used = used;
    copy->context = MIN(copy->context, (used - sizeof *copy) / RECORD_SIZE);
    if (is_unchanged(chunk, seen))
        return copy;
    free(copy);
    return NULL;
}

/* Leaves only the records that are wanted, and moves the reader past them. */
static void take_copy(struct rings *rings, struct ring_reader *reader, struct chunk *copy,
                      bool is_first)
{
    bool has_next = copy->sequence == reader->next.sequence;
    uint32_t first = sizeof *copy + copy->context * RECORD_SIZE;
    uint32_t offset = has_next ? MIN(MAX(reader->next.offset, first), copy->used) : first;
    const struct record *from = (const struct record *)((char *)copy + offset);
    bool opens = is_first && !(reader->continues && has_next);
    uint64_t start_ticks = MAX(copy->opened_ticks, has_next ? reader->next.ticks : 0);
    size_t size = copy->used - offset;

    if (opens) {
        AUTO_FREE struct record *open = allocate(MOST_CONTEXT, sizeof *open);

        stream_open_window(rings->context, reader->stream, open,
                           find_open_calls(copy->records, from, &copy->origin, open), start_ticks);
    }
    memmove(copy->records + opens, from, size);
    if (opens)
        copy->records[0] = record_make(start_ticks, 0, RECORD_ALIVE);
    reader->next =
        (struct ring_position){copy->sequence, copy->used, rings->context->timebase.to.ticks};
    reader->continues = true;
    copy->used = sizeof *copy + opens * RECORD_SIZE + size;
    stream_add_copy(reader->stream, copy);
}

/* A thread that outruns the copying leaves a hole, and only what comes after that is kept. */
static void copy_ring(struct rings *rings, struct ring_reader *reader)
{
    const struct stream_origin *origin = &reader->stream->origin;
    ARRAY(struct chunk *) copies = {0};

    for (size_t i = 0; i < reader->count; i++) {
        struct ring_chunk_id seen = reader->chunks[i];
        struct chunk *copy = seen.sequence < reader->next.sequence ? NULL : copy_chunk(rings, seen);

        if (!copy)
            continue;
        while (copies.count && (*array_last(&copies))->sequence + 1 != seen.sequence)
            free(copies.items[--copies.count]);
        array_add(&copies, copy);
    }
    if (copies.count && origin->pid != origin->tid && !origin->foreign && !reader->stream->dead)
        process_read_thread_name(origin->pid, origin->tid, (*array_last(&copies))->origin.name,
                                 THREAD_NAME_SIZE);
    array_for_each(copy, &copies)
        take_copy(rings, reader, *copy, copy == copies.items);
    array_free(&copies);
}

void rings_copy(struct rings *rings)
{
    for_each_reader(reader, rings)
        copy_ring(rings, reader);
}

void rings_end_window(struct rings *rings, uint64_t ns)
{
    for_each_reader(reader, rings) {
        if (reader->stream->dead)
            release(rings, reader);
        else if (reader->continues)
            stream_last_until(reader->stream, ns);
    }
}

void rings_deinit(struct rings *rings)
{
    map_clear(&rings->readers, free);
    array_free(&rings->chunks);
}
