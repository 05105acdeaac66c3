#include "cmd/record/ring/ring_source.h"

#include "cmd/record/host/procfs.h"
#include "cmd/record/streams/records.h"
#include "libmcount/abi/ring.h"
#include "utils/base/heap.h"
#include "utils/base/units.h"

/* A thread that switches this often without filling its ring has its window shortened. */
enum { MOST_NEW_INTERVALS = 1 << 16 };

struct ring_position {
    uint32_t sequence;
    uint32_t turn;
    uint32_t offset; /* 0 for the chunk's start, in any turn */
    uint64_t ticks;  /* no record after this place is older */
};

struct ring_reader {
    struct stream *stream;
    struct ring_position next; /* nothing before it is wanted */
    bool continues;            /* the stream has taken all up to `next` */
    bool follows_hole;         /* its window does not start with the thread */
    bool is_waiting;           /* for the recorder, which its next record will tell */
    struct ring_position checkpoint;
    size_t intervals_at_checkpoint;
    uint32_t sampled; /* how many of its turns are too old for a sample */
    /* The entries of the calls that are open where its window starts, with their payloads. */
    ARRAY(struct record) open;
    uint64_t start_ticks;
    /* Its part of the last scan. */
    const struct ring_chunk_id *chunks;
    size_t count;
};

/* By the id of their stream. The body may release the reader. */
#define for_each_reader(reader, rings)                                                             \
    for (struct ring_reader * (reader) = map_at_or_above(&(rings)->readers, 0), *next_;            \
         (reader) && (next_ = reader_after(rings, reader), true); (reader) = next_)

static struct ring_reader *reader_after(struct ring_source *rings, const struct ring_reader *reader)
{
    return map_at_or_above(&rings->readers, reader->stream->origin.id + UINT64_C(1));
}

static int compare_ids(const void *left, const void *right)
{
    const struct ring_chunk_id *a = left, *b = right;

    return a->stream != b->stream ? COMPARE(a->stream, b->stream) : COMPARE(a->turn, b->turn);
}

/* As with a seqlock: what was read before this is good only if the chunk is still the same one. */
static bool is_unchanged(const struct chunk *chunk, struct ring_chunk_id seen)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return shared_load(&chunk->origin.id) == seen.stream && shared_load(&chunk->turn) == seen.turn;
}

static struct chunk *chunk_of(const struct ring_source *rings, struct ring_chunk_id seen)
{
    return ring_chunk(rings->pool, seen.index);
}

static void list_chunk(struct ring_source *rings, uint32_t index)
{
    const struct chunk *chunk = ring_chunk(rings->pool, index);
    struct ring_chunk_id seen = {.stream = shared_load(&chunk->origin.id), .index = index};
    struct stream_origin origin = chunk->origin;

    seen.turn = shared_load(&chunk->turn);
    seen.sequence = shared_load(&chunk->sequence);
    if (!seen.stream || origin.id != seen.stream || !is_unchanged(chunk, seen))
        return;
    if (origin.pid <= 0 || origin.tid <= 0) {
        rings->losses->is_damaged = true;
        return;
    }
    if (!map_get(&rings->readers, seen.stream)) {
        struct ring_reader *reader = allocate(1, sizeof *reader);

        reader->stream = streams_get(rings->streams, &origin);
        reader->stream->withheld = WITHHELD_STILL;
        reader->checkpoint.ticks = rings->timebase->from.ticks;
        map_put(&rings->readers, seen.stream, reader);
    }
    array_add(&rings->chunks, seen);
}

void ring_source_scan(struct ring_source *rings)
{
    struct pool *pool = rings->pool;
    uint32_t end = shared_load(&pool->ring_end);

    rings->chunks.count = 0;
    for (uint32_t index = 0; index < MIN(end, rings->space); index++)
        if (shared_load(&pool->ring_taken[index]))
            list_chunk(rings, index);
    array_sort(&rings->chunks, compare_ids);
    for_each_reader(reader, rings)
        reader->count = 0;
    array_for_each(seen, &rings->chunks) {
        struct ring_reader *reader = map_get(&rings->readers, seen->stream);

        if (!reader->count++)
            reader->chunks = seen;
    }
}

static void reader_destroy(void *argument)
{
    struct ring_reader *reader = argument;

    array_free(&reader->open);
    free(reader);
}

/* Frees the ring of a dead thread, for others to take. */
static void free_ring(struct ring_source *rings, struct ring_reader *reader, enum withheld outcome)
{
    for (size_t i = 0; i < reader->count; i++) {
        chunk_of(rings, reader->chunks[i])->origin.id = 0;
        shared_store(&rings->pool->ring_taken[reader->chunks[i].index], 0);
    }
    reader->stream->withheld = outcome;
    reader_destroy(map_remove(&rings->readers, reader->stream->origin.id));
}

/* Early enough to be before that moment, however the clock has been slewed since. */
static uint64_t surely_before_ns(const struct timebase *timebase, uint64_t ticks)
{
    uint64_t age_ns =
        timebase_duration_ns(timebase, timebase->to.ticks - MIN(ticks, timebase->to.ticks));

    return timebase->to.ns - MIN(age_ns + age_ns / 500 + NS_PER_MS, timebase->to.ns);
}

uint64_t ring_source_start_ns(struct ring_source *rings)
{
    uint64_t ticks = UINT64_MAX;

    for_each_reader(reader, rings) {
        bool has_turned = reader->count && reader->chunks->sequence > reader->next.sequence;
        uint64_t opened_ticks = has_turned ? chunk_of(rings, *reader->chunks)->opened_ticks : 0;

        if (has_turned && !is_unchanged(chunk_of(rings, *reader->chunks), *reader->chunks))
            opened_ticks = 0;
        ticks = MIN(ticks, MAX(opened_ticks, reader->next.ticks));
    }
    return ticks == UINT64_MAX ? 0 : surely_before_ns(rings->timebase, ticks);
}

static bool is_before(struct ring_position a, struct ring_position b)
{
    if (a.sequence != b.sequence)
        return a.sequence < b.sequence;
    return a.turn != b.turn ? a.turn < b.turn : a.offset < b.offset;
}

/* A full barrier, so that `used` is read after it. */
static void pin(const struct ring_source *rings, struct ring_chunk_id seen)
{
    shared_swap(&chunk_of(rings, seen)->pin, PIN_OF_PLACE);
}

void ring_source_state_limits(struct ring_source *rings)
{
    /* Compaction itself takes a tenth of this, and a stall that is longer may be a wait. */
    const uint64_t brief_stall_ns = NS_PER_MS;
    uint64_t ticks = timebase_ticks(rings->timebase, MIN(rings->short_call_ns, RING_CHECKPOINT_NS));

    shared_store(&rings->pool->brief_stall_ticks, timebase_ticks(rings->timebase, brief_stall_ns));
    /* The rate is not exact, and no call that is long enough may go. */
    shared_store(&rings->pool->short_call_ticks, ticks - howmany(ticks, 64));
}

/*
 * Moves the reader past what is overwritten, so that its time off the CPU can go too. A ring that
 * fills slowly would keep that for ever, so its window is also cut at the last checkpoint.
 */
static void trim_window(struct ring_source *rings, struct ring_reader *reader)
{
    const struct timebase *timebase = rings->timebase;
    struct ring_chunk_id oldest = reader->chunks[0], newest = reader->chunks[reader->count - 1];
    struct ring_position start = {oldest.sequence, 0, 0, chunk_of(rings, oldest)->opened_ticks};
    struct ring_position now = {newest.sequence, newest.turn, 0, timebase->to.ticks};
    struct off_cpu_queue *off_cpu = &reader->stream->off_cpu;
    bool is_due =
        off_cpu->queue.count - off_cpu->first >
            reader->intervals_at_checkpoint + MOST_NEW_INTERVALS ||
        timebase_duration_ns(timebase, now.ticks - reader->checkpoint.ticks) > RING_CHECKPOINT_NS;

    if (is_due) {
        pin(rings, newest);
        now.offset = shared_load(&chunk_of(rings, newest)->used);
    }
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
        off_cpu_take(off_cpu, NULL, &reader->stream->last_ns,
                     surely_before_ns(timebase, reader->next.ticks), true);
    if (is_due) {
        reader->checkpoint = now;
        reader->intervals_at_checkpoint = off_cpu->queue.count - off_cpu->first;
    }
}

/* The dead may keep as much as the living ever had, so a crash loses nothing. */
void ring_source_trim(struct ring_source *rings, bool is_starved)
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
        free_ring(rings, oldest, WITHHELD_DROPPED);
    }
    array_free(&dead);
}

/* Null if it has been written over. */
static struct chunk *copy_chunk(struct ring_source *rings, struct ring_chunk_id seen)
{
    const struct chunk *chunk = chunk_of(rings, seen);
    uint32_t used = shared_load(&chunk->used);
    struct chunk *copy;

    if (used < sizeof *chunk || used > LARGE_CHUNK_SIZE || used % RECORD_SIZE) {
        rings->losses->is_damaged |= is_unchanged(chunk, seen);
        return NULL;
    }
    /* With room for the record that opens a window. */
    copy = memcpy(reallocate(NULL, used + RECORD_SIZE, 1), chunk, used);
    copy->used = used;
    copy->context = MIN(copy->context, (used - sizeof *copy) / RECORD_SIZE);
    copy->fresh = MIN(MAX(copy->fresh, sizeof *copy), used) / RECORD_SIZE * RECORD_SIZE;
    if (is_unchanged(chunk, seen))
        return copy;
    free(copy);
    return NULL;
}

void ring_source_sample(struct ring_source *rings,
                        void (*take)(void *context, const struct chunk *chunk, uint32_t filled),
                        void *context)
{
    for_each_reader(reader, rings) {
        size_t full = reader->count - (reader->count && !reader->stream->dead);
        AUTO_FREE struct chunk *copy = full && reader->chunks[full - 1].turn >= reader->sampled
                                           ? copy_chunk(rings, reader->chunks[full - 1])
                                           : NULL;

        if (!copy)
            continue;
        take(context, copy, copy->turn + 1 - reader->sampled);
        reader->sampled = copy->turn + 1;
    }
}

/* A record has 48 bits of the time, so the age of a call that is days old comes out too low. */
static uint64_t age_in_ticks(const struct record *entry, uint64_t now_ticks)
{
    const int64_t most_skew_ticks = 1 << 30;
    int64_t ahead = record_ticks_since(entry, now_ticks);

    return ahead > most_skew_ticks ? (INT64_C(1) << 48) - ahead : MAX(-ahead, 0);
}

/* Ends what was open before the hole, and finds what is open at `first`, after it. */
static void open_window(struct ring_reader *reader, const struct chunk *copy,
                        const struct record *first, uint64_t start_ticks)
{
    AUTO_FREE struct record *entries = allocate(MOST_CONTEXT, sizeof *entries);
    size_t count = find_open_calls(copy->records, first, &copy->origin, entries);
    struct stream *stream = reader->stream;

    tracker_end_all(&stream->tracker, stream->last_ns, CALL_UNFINISHED);
    stream->started = false;
    reader->start_ticks = start_ticks;
    reader->follows_hole = copy->sequence || first != copy->records;
    reader->open.count = 0;
    for (size_t i = 0; i < count; i++)
        array_add(&reader->open, entries[i]);
}

/* The ages give the duration of a call that is longer than its ring: the outermost of each
 * function. */
static void start_window(struct chunk_source *source, struct stream *stream, uint64_t ns)
{
    struct ring_source *rings = (struct ring_source *)source;
    const struct ring_reader *reader = map_get(&rings->readers, stream->origin.id);
    struct map seen = {0};

    if (reader->follows_hole)
        resources_skip_hole(rings->streams->resources, &stream->resources, ns);
    for (size_t next = 0; next < reader->open.count; next++) {
        const struct record *data = &reader->open.items[next], *entry;
        uint32_t function;

        if (record_is_prefix((uint8_t)data->tag))
            next += record_length(data);
        if (next >= reader->open.count)
            break;
        entry = &reader->open.items[next];
        if (!record_inherit(rings->streams, stream, ns, data, entry))
            continue;
        function = array_last(&stream->tracker.open.frames)->function;
        if (!map_put(&seen, function, stream))
            trace_writer_add(rings->writer, ENTRY_EARLY_CALL,
                             &(struct early_call_entry){
                                 stream->tracker.thread.id, function, ns,
                                 timebase_duration_ns(rings->timebase,
                                                      age_in_ticks(entry, reader->start_ticks))});
    }
    map_clear(&seen, NULL);
}

static void release(struct chunk_source *source, const struct queued_chunk *chunk)
{
    struct ring_source *rings = (struct ring_source *)source;

    free(chunk->chunk);
    /* At other times the streams are being removed, and an answer may go through them. */
    if (rings->is_in_snapshot)
        pool_source_answer(rings->requests);
}

const struct chunk_source ring_source_methods = {release, start_window};

/* Leaves only the records that are wanted, and moves the reader past them. */
static void take_copy(struct ring_source *rings, struct ring_reader *reader, struct chunk *copy,
                      bool is_first)
{
    static const uint32_t full = CHUNK_FULL;
    struct stream *stream = reader->stream;
    bool has_next = copy->sequence == reader->next.sequence;
    uint32_t first = sizeof *copy + copy->context * RECORD_SIZE;
    bool is_compacted = reader->next.offset && copy->turn != reader->next.turn;
    uint32_t wanted = is_compacted ? copy->fresh : reader->next.offset;
    uint32_t offset = has_next ? MIN(MAX(wanted, first), copy->used) : first;
    const struct record *from = (const struct record *)((char *)copy + offset);
    bool opens = is_first && !(reader->continues && has_next);
    uint64_t start_ticks = MAX(copy->opened_ticks, has_next ? reader->next.ticks : 0);
    size_t size = copy->used - offset;

    if (opens)
        open_window(reader, copy, from, start_ticks);
    memmove(copy->records + opens, from, size);
    if (opens)
        copy->records[0] = record_make(start_ticks, 0, RECORD_ALIVE);
    rings->turns += copy->turn - MIN(reader->next.turn, copy->turn);
    reader->next =
        (struct ring_position){copy->sequence, copy->turn, copy->used, rings->timebase->to.ticks};
    reader->continues = true;
    reader->is_waiting = copy->is_awaited;
    copy->used = sizeof *copy + opens * RECORD_SIZE + size;
    /* A stream expects no gap in the sequence, so the copies get numbers of their own. */
    stream_add_chunk(stream, (struct queued_chunk){copy, &full, LARGE_CHUNK_SIZE + RECORD_SIZE,
                                                   stream->next_sequence + stream->queue.count,
                                                   &rings->source});
}

/* A thread that outruns the copying leaves a hole, and only what comes after that is kept. */
static void copy_ring(struct ring_source *rings, struct ring_reader *reader)
{
    const struct stream_origin *origin = &reader->stream->origin;
    ARRAY(struct chunk *) copies = {0};

    for (size_t i = 0; i < reader->count; i++) {
        struct ring_chunk_id seen = reader->chunks[i];
        struct chunk *copy;

        /* An original is followed by its compacted copy. */
        if (seen.sequence < reader->next.sequence || seen.turn < reader->next.turn ||
            (i + 1 < reader->count && reader->chunks[i + 1].sequence == seen.sequence))
            continue;
        pin(rings, seen);
        copy = copy_chunk(rings, seen);
        if (!copy)
            continue;
        if (i + 1 < reader->count)
            shared_store(&chunk_of(rings, seen)->pin, pin_of_copied(seen.turn));
        pool_source_answer(rings->requests);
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

void ring_source_copy(struct ring_source *rings)
{
    rings->is_in_snapshot = true;
    for_each_reader(reader, rings)
        copy_ring(rings, reader);
}

void ring_source_end_window(struct ring_source *rings, uint64_t ns)
{
    for_each_reader(reader, rings) {
        struct stream *stream = reader->stream;

        if (stream->dead)
            free_ring(rings, reader, WITHHELD_GIVEN);
        else if (reader->continues && !reader->is_waiting)
            stream_last_until(stream, ns);
        encoder_flush(&stream->tracker.encoder);
        pool_source_answer(rings->requests);
    }
    rings->is_in_snapshot = false;
}

void ring_source_deinit(struct ring_source *rings)
{
    map_clear(&rings->readers, reader_destroy);
    array_free(&rings->chunks);
}
