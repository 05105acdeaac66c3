#include "cmd/record/streams/stream.h"

#include "cmd/record/nesting/plain_calls.h"
#include "cmd/record/streams/attached.h"
#include "cmd/record/streams/left_out.h"
#include "cmd/record/streams/records.h"
#include "utils/base/units.h"

/* A chunk that is claimed while the pool is scanned shows up in the round after. */
enum { ROUNDS_TO_APPEAR = 2 };

enum take_result { TAKEN, NOT_YET, NEXT_ROUND, DAMAGED };

void stream_add_chunk(struct stream *stream, struct queued_chunk chunk)
{
    size_t place = array_count_up_to(&stream->queue, sequence, chunk.sequence);

    /* Never ahead of the chunk that is being read. */
    if (place == 0 && stream->offset != sizeof(struct chunk))
        place = 1;
    (void)array_push(&stream->queue);
    memmove(&stream->queue.items[place + 1], &stream->queue.items[place],
            (stream->queue.count - 1 - place) * sizeof chunk);
    stream->queue.items[place] = chunk;
}

static void set_name(struct stream *stream, const char *name)
{
    stream->tracker.thread.name = name;
    if (stream->tracker.announced)
        trace_writer_add(stream->tracker.encoder.writer, ENTRY_THREAD, &stream->tracker.thread);
}

void stream_follow_title(struct stream *stream, uint64_t now_ns)
{
    const struct stream_origin *origin = &stream->origin;

    if (origin->pid == origin->tid && !origin->foreign && !stream->dead &&
        process_title_refresh(&stream->title, origin->pid, origin->name, now_ns))
        set_name(stream, stream->title.text);
}

static void follow_name(struct stream *stream, const struct chunk *chunk)
{
    char name[THREAD_NAME_SIZE] = {0};

    memcpy(name, chunk->origin.name, sizeof name - 1);
    if (stream->in_damage || same_text(name, stream->origin.name))
        return;
    memcpy(stream->origin.name, name, sizeof name);
    stream->title = (struct process_title){0};
    set_name(stream, stream->origin.name);
}

static void release_first_chunk(struct stream *stream)
{
    struct queued_chunk first = stream->queue.items[0];

    follow_name(stream, first.chunk);
    first.source->release(first.source, &first);
    memmove(stream->queue.items, stream->queue.items + 1, --stream->queue.count * sizeof first);
    stream->next_sequence = first.sequence + 1;
    stream->offset = sizeof(struct chunk);
}

/* Without a chunk it is waiting or dropping records; after an exec it is another program. */
static bool is_in_its_calls(const struct stream *stream)
{
    return (stream->queue.count || stream->withheld || stream->is_waiting) && !stream->replaced &&
           !stream->tracker.image->replacing && !stream->tracker.image->is_off;
}

void stream_take_off_cpu(struct stream *stream, uint64_t until_ns, bool wanted)
{
    off_cpu_take(&stream->off_cpu, wanted ? &stream->tracker : NULL, &stream->last_ns, until_ns,
                 false);
    /* These are left where time off the CPU is not recorded. */
    if (wanted)
        off_cpu_take_delays(&stream->off_cpu, &stream->tracker, &stream->last_ns, until_ns);
}

void stream_add_gap(struct streams *streams, struct stream *stream, uint64_t ns, uint64_t records)
{
    tracker_gap(&stream->tracker, stream->last_ns, ns, records);
    if (stream->resources.tracker)
        resources_add_gap(streams->resources, &stream->resources, ns);
}

void stream_resume(struct streams *streams, struct stream *stream, uint64_t ns)
{
    if (stream->tracker.image->is_off)
        resources_add_gap(streams->resources, &stream->resources, ns);
    stream->tracker.image->is_off = false;
}

void stream_destroy(struct streams *streams, struct stream *stream)
{
    uint64_t end_ns;

    attached_end_round(stream, UINT64_MAX);
    end_ns = stream->last_ns;
    /* A thread that ends without a chunk, while records are being dropped, could not say so. */
    if (!stream->queue.count && !stream->withheld && (stream->started || !stream->is_waiting) &&
        losses_lacked_chunks(streams->losses))
        stream_add_gap(streams, stream, stream->last_ns, 0);
    /* A call that hangs has no last record, but it has lasted for as long as its thread has. */
    if (is_in_its_calls(stream) && stream->withheld != WITHHELD_DROPPED) {
        end_ns = MAX(end_ns, MAX(stream->alive_ns, stream->off_cpu.last_return_ns));
        stream_take_off_cpu(stream, end_ns, true);
    }
    tracker_end_all(&stream->tracker, end_ns,
                    stream->is_waiting && stream->dead ? CALL_UNWOUND : CALL_UNFINISHED);
    /* A process that ends while tracing is off may have freed anything. */
    if (stream->dead && stream->resources.writers && stream->tracker.image->is_off)
        resources_add_gap(streams->resources, &stream->resources, end_ns);
    resources_end_thread(streams->resources, &stream->resources, end_ns, stream->replaced);
    off_cpu_deinit(&stream->off_cpu);
    while (stream->queue.count)
        release_first_chunk(stream);
    count_row_release(streams, stream);
    tracker_deinit(&stream->tracker);
    array_free(&stream->queue);
    free(stream);
}

void stream_last_until(struct stream *stream, uint64_t ns)
{
    if (!is_in_its_calls(stream) || !tracker_depth(&stream->tracker) || ns <= stream->last_ns)
        return;
    off_cpu_take(&stream->off_cpu, &stream->tracker, &stream->last_ns, ns, true);
    encoder_pause(&stream->tracker.encoder, stream->last_ns = ns, 0);
}

static void note_damage(struct streams *streams, struct stream *stream)
{
    stream->last_ns = MAX(stream->last_ns, streams->timebase->first.ns);
    if (!stream->in_damage)
        stream_add_gap(streams, stream, stream->last_ns, 0);
    streams->losses->is_damaged = stream->in_damage = stream->started = true;
}

static void start(struct streams *streams, struct stream *stream, uint64_t ns)
{
    struct chunk_source *source = stream->queue.items[0].source;

    off_cpu_take(&stream->off_cpu, NULL, &stream->last_ns, ns, true);
    stream->started = true;
    stream->last_ns = ns;
    stream_resume(streams, stream, ns);
    if (source->start)
        source->start(source, stream, ns);
    for (size_t i = 0; stream->origin.fork_id && i < REMEMBERED_FORKS; i++) {
        if (streams->forks[i].id == stream->origin.fork_id) {
            attached_inherit(stream, ns, &streams->forks[i]);
            tracker_inherit(&stream->tracker, ns, &streams->forks[i].calls,
                            &streams->forks[i].sites);
            return;
        }
    }
}

/*
 * A record can be older than the round if its thread was pre-empted between reading the clock and
 * publishing it. It is then timed by the rate of the whole recording.
 */
static enum take_result find_time(const struct timebase *timebase, const struct record *record,
                                  uint64_t *ns)
{
    int64_t ticks = record_ticks_since(record, timebase->from.ticks);
    int64_t past_round = ticks - (int64_t)(timebase->to.ticks - timebase->from.ticks);

    if (past_round > 0) {
        uint64_t ns_ahead = timebase_duration_ns(timebase, past_round);

        /* No record is from the future. */
        return timebase->to.ns + ns_ahead > clock_ns(CLOCK_MONOTONIC) + ns_ahead / 8 + NS_PER_S
                   ? DAMAGED
                   : NEXT_ROUND;
    }
    if (ticks >= 0) {
        *ns = timebase_ns(timebase, ticks);
        return TAKEN;
    }
    if ((uint64_t)-ticks > timebase->from.ticks - timebase->first.ticks)
        return DAMAGED;
    *ns = timebase->from.ns - MIN(timebase_duration_ns(timebase, -ticks), timebase->from.ns);
    return TAKEN;
}

/* Only calls on the thread's own stack, and its pauses, can have no bearing on another thread. */
static bool needs_turn(const struct stream *stream, const struct record *record)
{
    uint32_t kind = (uint8_t)record->tag;

    if (stream->started && (is_resource_record(kind) || kind == RECORD_STALL ||
                            kind == RECORD_UNWINDER || kind == RECORD_LEFT_OUT))
        return false;
    return !stream->started || kind > RECORD_JUMP ||
           !tracker_is_private(&stream->tracker, record_value(record));
}

/* Leaves in the record only the part of the stall that is still to be written. */
static void take_off_cpu_in_stall(const struct timebase *timebase, struct stream *stream,
                                  struct record *stall, uint64_t ns)
{
    uint64_t start_ns = ns - MIN(timebase_duration_ns(timebase, record_value(stall)), ns), rest_ns;

    stream_take_off_cpu(stream, start_ns, true);
    rest_ns = off_cpu_take_preemptions(&stream->off_cpu, &stream->tracker, &stream->last_ns,
                                       start_ns, ns);
    if (rest_ns != start_ns)
        *stall = record_make(0, timebase_ticks(timebase, ns - rest_ns), RECORD_STALL);
}

/* Time off the CPU during a stall or a gap is part of that. */
static void take_off_cpu_before(struct streams *streams, struct stream *stream,
                                struct record *record, uint64_t ns)
{
    uint32_t kind = (uint8_t)record->tag;

    if (kind == RECORD_STALL)
        take_off_cpu_in_stall(streams->timebase, stream, record, ns);
    else if (kind == RECORD_LEFT_OUT)
        left_out_take(streams, stream, ns, record);
    stream_take_off_cpu(stream, ns,
                        kind != RECORD_STALL && kind != RECORD_LOST && kind != RECORD_RESUME);
}

/* Gathering a payload is the tracer's work, so it is charged to no call. */
static bool take_with_payload(struct streams *streams, struct stream *stream, uint64_t ns,
                              const struct record *record, const struct record *data, size_t size)
{
    unsigned char payload[MAX_PAYLOAD_SIZE];
    uint64_t start_ns = ns;
    bool taken;

    memcpy(payload, data + 1, size);
    if (record_value(data))
        find_time(streams->timebase, data, &start_ns);
    start_ns = MIN(MAX(start_ns, stream->last_ns), ns);
    stream_take_off_cpu(stream, start_ns, true);
    stream_take_off_cpu(stream, ns, false);
    if (tracker_depth(&stream->tracker) && start_ns < ns)
        encoder_pause(&stream->tracker.encoder, ns, ns - start_ns);
    taken = record_take_payload(streams, stream, ns, record, cursor_over(payload, size)) &&
            record_take(streams, stream, ns, record);
    encoder_attach(&stream->tracker.encoder, 0, NULL, 0);
    return taken;
}

/* Returns whether the record has been put off. */
static bool follow_unwinder(struct streams *streams, struct stream *stream, uint64_t ns,
                            const struct record *record)
{
    struct record *stall = &stream->held_stall;

    if ((uint8_t)record->tag == RECORD_STALL) {
        *stall = record_make(0, record_value(stall) + record_value(record), RECORD_STALL);
        stream->held_stall_ns = ns;
        return true;
    }
    stream->follows_unwinder = false;
    record_show_unwound(streams, stream, record);
    if (stall->tag) {
        uint64_t stall_ns = MIN(MAX(stream->held_stall_ns, stream->last_ns), ns);

        take_off_cpu_before(streams, stream, stall, stall_ns);
        record_take(streams, stream, stall_ns, stall);
        stream->last_ns = stall_ns;
        *stall = (struct record){0};
    }
    return false;
}

/* Moves `next` on, unless the record must wait. */
static enum take_result take_slowly(struct streams *streams, struct stream *stream,
                                    const struct record **next, const struct record *end,
                                    uint64_t turn_ns, uint64_t *ns)
{
    const struct record *first = *next, *last = first;
    /* Read once, as the program could change it between a check and a use. */
    struct record record = *(const volatile struct record *)first;
    size_t size = (uint8_t)record.tag == RECORD_DATA ? record.tag >> RECORD_DETAIL_SHIFT : 0;
    enum take_result result;
    bool taken;

    if (size && size <= MAX_PAYLOAD_SIZE && end - first > 1 + (long)howmany(size, RECORD_SIZE)) {
        last += 1 + howmany(size, RECORD_SIZE);
        record = *(const volatile struct record *)last;
    }
    result = find_time(streams->timebase, &record, ns);
    *ns = MAX(*ns, stream->last_ns);
    if (result == TAKEN && *ns > turn_ns && needs_turn(stream, &record))
        result = NOT_YET;
    if (result == NOT_YET || result == NEXT_ROUND)
        return result;
    *next = last + 1;
    if (result == DAMAGED)
        return result;
    attached_begin(stream, *ns);
    if (!stream->started)
        start(streams, stream, *ns);
    if (is_resource_record(record.tag) && streams->resources) {
        resources_take(streams->resources, &stream->resources, *ns,
                       size == RECORD_SIZE && last != first ? first : NULL, record.tag,
                       record_value(&record));
        return TAKEN;
    }
    if ((uint8_t)record.tag == RECORD_STALL)
        resource_stream_add_stall(&stream->resources, *ns,
                                  timebase_duration_ns(streams->timebase, record_value(&record)));
    attached_show_over(stream, *ns, &record);
    if (stream->follows_unwinder && follow_unwinder(streams, stream, *ns, &record))
        return TAKEN;
    if (last == first) {
        take_off_cpu_before(streams, stream, &record, *ns);
        taken = record_take(streams, stream, *ns, &record);
    } else {
        taken = take_with_payload(streams, stream, *ns, &record, first, size);
    }
    stream->last_ns = *ns;
    return taken ? TAKEN : DAMAGED;
}

static const struct record *take_calls(struct streams *streams, struct stream *stream,
                                       const struct record *next, const struct record *end)
{
    uint64_t until_ns = off_cpu_next_ns(&stream->off_cpu);
    struct tracker *tracker = &stream->tracker;

    if (stream->follows_unwinder || stream->off_cpu.delays.count)
        return next;
    next = take_plain_calls(tracker, streams->probes, streams->timebase, next, end, until_ns);
    if (streams->values)
        next = notes_take_calls(streams->values, tracker, streams->probes, streams->timebase, next,
                                end, until_ns);
    stream->last_ns = MAX(stream->last_ns, tracker->encoder.stack.now_ns);
    return next;
}

static const struct record *take_quickly(struct streams *streams, struct stream *stream,
                                         const struct record *next, const struct record *end)
{
    for (;;) {
        const struct record *after_calls = take_calls(streams, stream, next, end);

        if (!streams->resources || !stream->started)
            return after_calls;
        next = resources_take_quickly(streams->resources, &stream->resources, streams->timebase,
                                      after_calls, end);
        if (next == after_calls)
            return next;
    }
}

static enum take_result drain_chunk(struct streams *streams, struct stream *stream,
                                    const char *chunk, uint32_t used, uint64_t turn_ns,
                                    uint64_t *ns)
{
    const struct record *next = (const struct record *)(chunk + stream->offset);
    const struct record *end = (const struct record *)(chunk + used);
    enum take_result result = TAKEN;

    while ((next = take_quickly(streams, stream, next, end)) < end) {
        result = take_slowly(streams, stream, &next, end, turn_ns, ns);
        if (result == NOT_YET || result == NEXT_ROUND)
            break;
        if (result == DAMAGED)
            note_damage(streams, stream);
        else
            stream->in_damage = false;
        result = TAKEN;
    }
    stream->offset = (const char *)next - chunk;
    return result;
}

/* Whether the first chunk in the queue is the one to read. */
static bool is_next(struct streams *streams, struct stream *stream)
{
    if (stream->queue.items[0].sequence != stream->next_sequence) {
        if (!stream->dead && stream->rounds_behind++ < ROUNDS_TO_APPEAR)
            return false;
        note_damage(streams, stream);
        stream->next_sequence = stream->queue.items[0].sequence;
    }
    stream->rounds_behind = 0;
    return true;
}

uint64_t stream_drain(struct streams *streams, struct stream *stream, uint64_t turn_ns)
{
    while (stream->queue.count && is_next(streams, stream)) {
        const struct queued_chunk *first = stream->queue.items;
        struct chunk *chunk = first->chunk;
        /* In this order: once a chunk is full, or has a successor, `used` is final. */
        uint32_t state = shared_load(first->state);
        uint32_t used = shared_load(&chunk->used);
        uint64_t ns = 0;

        if ((state != CHUNK_ACTIVE && state != CHUNK_FULL) || used < stream->offset ||
            used > first->size || used % RECORD_SIZE ||
            shared_load(&chunk->origin.id) != stream->origin.id) {
            note_damage(streams, stream);
        } else {
            enum take_result result =
                drain_chunk(streams, stream, (char *)chunk, used, turn_ns, &ns);

            if (result == NOT_YET)
                return ns;
            follow_name(stream, chunk);
            /* A chunk that still looks active is over all the same once it has a successor. */
            if (result == NEXT_ROUND || (state == CHUNK_ACTIVE && stream->queue.count == 1))
                break;
        }
        release_first_chunk(stream);
    }
    if (!stream->rounds_behind) {
        attached_begin(stream, streams->timebase->to.ns);
        attached_end_round(stream, streams->timebase->to.ns);
    }
    /* A thread that switches often and calls nothing must not fill the recorder's memory. */
    if (!stream->rounds_behind && !stream->withheld)
        stream_take_off_cpu(stream, off_cpu_overflow_ns(&stream->off_cpu), is_in_its_calls(stream));
    return STREAM_DRAINED;
}
