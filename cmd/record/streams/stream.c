#include "cmd/record/streams/stream.h"

#include "cmd/record/nesting/plain_calls.h"
#include "cmd/record/streams/records.h"
#include "utils/base/units.h"

/* A chunk that is claimed while the pool is scanned shows up in the round after. */
enum { ROUNDS_TO_APPEAR = 2 };
enum { BUSY_SMALL_CHUNKS = 16 };

enum take_result { TAKEN, NOT_YET, NEXT_ROUND, DAMAGED };

struct stream *stream_create(struct stream_context *context, const struct stream_origin *origin,
                             struct image *image)
{
    struct stream *stream = allocate(1, sizeof *stream);
    struct thread_entry thread = {
        .pid = origin->pid, .tid = origin->tid, .name = stream->origin.name};

    stream->origin = *origin;
    stream->origin.name[THREAD_NAME_SIZE - 1] = '\0';
    stream->offset = sizeof(struct chunk);
    tracker_init(&stream->tracker, context->probes.writer, image, thread,
                 (struct stack_range){origin->stack_low, origin->stack_high});
    return stream;
}

void stream_add_chunk(struct stream_context *context, struct stream *stream,
                      struct queued_chunk chunk)
{
    size_t place = array_count_up_to(&stream->queue, sequence, chunk.sequence);

    /* Never ahead of the chunk that is being read. */
    if (place == 0 && stream->offset != sizeof(struct chunk))
        place = 1;
    (void)array_push(&stream->queue);
    memmove(&stream->queue.items[place + 1], &stream->queue.items[place],
            (stream->queue.count - 1 - place) * sizeof chunk);
    stream->queue.items[place] = chunk;
    context->owners[chunk.index] = stream;
}

void stream_add_copy(struct stream *stream, struct chunk *copy)
{
    array_add(&stream->queue, {0, stream->next_sequence + stream->queue.count, copy});
}

static struct chunk *first_chunk(const struct stream_context *context, const struct stream *stream)
{
    const struct queued_chunk *first = stream->queue.items;

    return first->copy ? first->copy : pool_chunk(context->pool, first->index);
}

static void follow_name(struct stream *stream, const struct chunk *chunk)
{
    char name[THREAD_NAME_SIZE] = {0};

    memcpy(name, chunk->origin.name, sizeof name - 1);
    if (same_text(name, stream->origin.name))
        return;
    memcpy(stream->origin.name, name, sizeof name);
    if (stream->tracker.announced)
        trace_writer_add(stream->tracker.encoder.writer, ENTRY_THREAD, &stream->tracker.thread);
}

static void release_first_chunk(struct stream_context *context, struct stream *stream)
{
    struct queued_chunk first = stream->queue.items[0];
    struct chunk *chunk = first_chunk(context, stream);

    if (!stream->in_damage)
        follow_name(stream, chunk);
    if (first.copy) {
        free(first.copy);
    } else {
        chunk->origin.id = 0;
        shared_store(&context->pool->states[first.index], CHUNK_FREE);
        context->owners[first.index] = NULL;
        context->chunks_freed++;
    }
    memmove(stream->queue.items, stream->queue.items + 1, --stream->queue.count * sizeof first);
    stream->next_sequence = first.sequence + 1;
    stream->offset = sizeof *chunk;
}

/* Without a chunk it is waiting or dropping records; after an exec it is another program. */
static bool is_in_its_calls(const struct stream *stream)
{
    return (stream->queue.count || stream->has_ring) && !stream->replaced &&
           !stream->tracker.image->replacing && !stream->tracker.image->is_off;
}

void stream_take_off_cpu(struct stream *stream, uint64_t until_ns, bool wanted)
{
    off_cpu_take(&stream->off_cpu, wanted ? &stream->tracker : NULL, &stream->last_ns, until_ns);
    /* These are left where time off the CPU is not recorded. */
    if (wanted)
        off_cpu_take_delays(&stream->off_cpu, &stream->tracker, &stream->last_ns, until_ns);
}

void stream_destroy(struct stream_context *context, struct stream *stream)
{
    uint64_t end_ns = stream->last_ns;

    /* A thread that ends without a chunk, while records are being dropped, could not say so. */
    if (!stream->queue.count && !stream->has_ring && !context->damaged &&
        (shared_load(&context->pool->lost[LOSS_POOL_FULL]) ||
         shared_load(&context->pool->lost[LOSS_NO_CHUNK])))
        tracker_gap(&stream->tracker, stream->last_ns, stream->last_ns, 0);
    /* A call that hangs has no last record, but it has lasted for as long as its thread has. */
    if (is_in_its_calls(stream) && !stream->is_cut) {
        end_ns = MAX(end_ns, MAX(stream->alive_ns, stream->off_cpu.last_return_ns));
        stream_take_off_cpu(stream, end_ns, true);
    }
    tracker_end_all(&stream->tracker, end_ns, CALL_UNFINISHED);
    off_cpu_deinit(&stream->off_cpu);
    while (stream->queue.count)
        release_first_chunk(context, stream);
    tracker_deinit(&stream->tracker);
    open_calls_free(&stream->window_calls);
    array_free(&stream->window_ages_ns);
    array_free(&stream->queue);
    free(stream);
}

/* A record has 48 bits of the time, so the age of a call that is days old comes out too low. */
static uint64_t age_in_ticks(const struct record *entry, uint64_t now_ticks)
{
    const int64_t most_skew_ticks = 1 << 30;
    int64_t ahead = record_ticks_since(entry, now_ticks);

    return ahead > most_skew_ticks ? (INT64_C(1) << 48) - ahead : MAX(-ahead, 0);
}

void stream_open_window(struct stream_context *context, struct stream *stream,
                        const struct record *open, size_t count, uint64_t start_ticks)
{
    struct open_calls *calls = &stream->window_calls;

    tracker_end_all(&stream->tracker, stream->last_ns, CALL_UNFINISHED);
    stream->started = false;
    calls->frames.count = calls->segments.count = stream->window_ages_ns.count = 0;
    for (const struct record *entry = open; entry < open + count; entry++) {
        struct probe_meaning probe =
            probes_resolve(&context->probes, entry->tag >> RECORD_DETAIL_SHIFT);
        const struct stack_frame *caller = calls->frames.count ? array_last(&calls->frames) : NULL;
        bool is_tail = (uint8_t)entry->tag == RECORD_ENTER_TAIL && caller &&
                       caller->slot == record_value(entry);

        if (!probe.known)
            continue;
        array_add(&stream->window_ages_ns,
                  timebase_duration_ns(&context->timebase, age_in_ticks(entry, start_ticks)));
        array_add(&calls->frames, {.slot = record_value(entry),
                                   .function = probe.function,
                                   .tail_calls = is_tail ? caller->tail_calls + 1 : 0,
                                   .is_root = !caller,
                                   .is_paired = (uint8_t)entry->tag == RECORD_ENTER_PAIRED});
    }
    if (calls->frames.count)
        array_add(&calls->segments, {0, STACK_OWN});
}

void stream_forget_off_cpu(struct stream *stream, uint64_t until_ns)
{
    off_cpu_take_until(&stream->off_cpu, NULL, &stream->last_ns, until_ns);
}

void stream_last_until(struct stream *stream, uint64_t ns)
{
    if (!is_in_its_calls(stream) || !stream->tracker.open.frames.count || ns <= stream->last_ns)
        return;
    off_cpu_take_until(&stream->off_cpu, &stream->tracker, &stream->last_ns, ns);
    encoder_pause(&stream->tracker.encoder, stream->last_ns = ns, 0);
}

static void note_damage(struct stream_context *context, struct stream *stream)
{
    stream->last_ns = MAX(stream->last_ns, context->timebase.first.ns);
    if (!stream->in_damage)
        tracker_gap(&stream->tracker, stream->last_ns, stream->last_ns, 0);
    context->damaged = stream->in_damage = stream->started = true;
}

static void start_window(struct stream_context *context, struct stream *stream, uint64_t ns)
{
    struct map seen = {0};

    tracker_inherit(&stream->tracker, ns, &stream->window_calls);
    for (size_t i = 0; i < stream->window_ages_ns.count; i++) {
        uint32_t function = stream->window_calls.frames.items[i].function;

        if (map_get(&seen, function))
            continue;
        map_put(&seen, function, stream);
        trace_writer_add(context->probes.writer, ENTRY_EARLY_CALL,
                         &(struct early_call_entry){stream->tracker.encoder.header.thread, function,
                                                    ns, stream->window_ages_ns.items[i]});
    }
    map_clear(&seen, NULL);
}

static void start(struct stream_context *context, struct stream *stream, uint64_t ns)
{
    stream_forget_off_cpu(stream, ns);
    stream->started = true;
    stream->last_ns = ns;
    stream->tracker.image->is_off = false;
    if (stream->has_ring)
        start_window(context, stream, ns);
    for (size_t i = 0; stream->origin.fork_id && i < REMEMBERED_FORKS; i++) {
        if (context->forks[i].id == stream->origin.fork_id) {
            tracker_inherit(&stream->tracker, ns, &context->forks[i].calls);
            return;
        }
    }
}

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

static bool needs_turn(const struct stream *stream, const struct record *record)
{
    uint32_t kind = (uint8_t)record->tag;

    if (stream->started && (kind == RECORD_STALL || kind == RECORD_UNWINDER))
        return false;
    return !stream->started || kind > RECORD_JUMP ||
           !tracker_is_private(&stream->tracker, record_value(record));
}

/* Time off the CPU during a stall or a gap is part of that. */
static void take_off_cpu_before(struct stream_context *context, struct stream *stream,
                                const struct record *record, uint64_t ns)
{
    uint32_t kind = (uint8_t)record->tag;

    if (kind == RECORD_STALL)
        stream_take_off_cpu(
            stream, ns - MIN(timebase_duration_ns(&context->timebase, record_value(record)), ns),
            true);
    stream_take_off_cpu(stream, ns,
                        kind != RECORD_STALL && kind != RECORD_LOST && kind != RECORD_RESUME);
}

/* Gathering a payload is the tracer's work, so it is charged to no call. */
static bool take_with_payload(struct stream_context *context, struct stream *stream, uint64_t ns,
                              const struct record *record, const struct record *data, size_t size)
{
    unsigned char payload[MAX_PAYLOAD_SIZE];
    uint64_t start_ns = ns;
    bool taken;

    memcpy(payload, data + 1, size);
    if (record_value(data))
        find_time(&context->timebase, data, &start_ns);
    start_ns = MIN(MAX(start_ns, stream->last_ns), ns);
    stream_take_off_cpu(stream, start_ns, true);
    stream_take_off_cpu(stream, ns, false);
    if (stream->tracker.open.frames.count && start_ns < ns)
        encoder_pause(&stream->tracker.encoder, ns, ns - start_ns);
    taken = record_take_payload(context, stream, ns, record, cursor_over(payload, size)) &&
            record_take(context, stream, ns, record);
    encoder_attach(&stream->tracker.encoder, 0, NULL, 0);
    return taken;
}

/* Returns whether the record has been put off. */
static bool follow_unwinder(struct stream_context *context, struct stream *stream, uint64_t ns,
                            const struct record *record)
{
    struct record *stall = &stream->held_stall;

    if ((uint8_t)record->tag == RECORD_STALL) {
        *stall = record_make(0, record_value(stall) + record_value(record), RECORD_STALL);
        stream->held_stall_ns = ns;
        return true;
    }
    stream->follows_unwinder = false;
    record_show_unwound(context, stream, record);
    if (stall->tag) {
        uint64_t stall_ns = MIN(MAX(stream->held_stall_ns, stream->last_ns), ns);

        take_off_cpu_before(context, stream, stall, stall_ns);
        record_take(context, stream, stall_ns, stall);
        stream->last_ns = stall_ns;
        *stall = (struct record){0};
    }
    return false;
}

/* Moves `next` on, unless the record must wait. */
static enum take_result take_slowly(struct stream_context *context, struct stream *stream,
                                    const struct record **next, const struct record *end,
                                    uint64_t turn_ns, uint64_t *ns)
{
    const struct record *first = *next, *last = first;
    struct record record = *(const volatile struct record *)first;
    size_t size = (uint8_t)record.tag == RECORD_DATA ? record.tag >> RECORD_DETAIL_SHIFT : 0;
    enum take_result result;
    bool taken;

    if (size && size <= MAX_PAYLOAD_SIZE && end - first > 1 + (long)howmany(size, RECORD_SIZE)) {
        last += 1 + howmany(size, RECORD_SIZE);
        record = *(const volatile struct record *)last;
    }
    result = find_time(&context->timebase, &record, ns);
    *ns = MAX(*ns, stream->last_ns);
    if (result == TAKEN && *ns > turn_ns && needs_turn(stream, &record))
        result = NOT_YET;
    if (result == NOT_YET || result == NEXT_ROUND)
        return result;
    *next = last + 1;
    if (result == DAMAGED)
        return result;
    if (!stream->started)
        start(context, stream, *ns);
    if (stream->follows_unwinder && follow_unwinder(context, stream, *ns, &record))
        return TAKEN;
    if (last == first) {
        take_off_cpu_before(context, stream, &record, *ns);
        taken = record_take(context, stream, *ns, &record);
    } else {
        taken = take_with_payload(context, stream, *ns, &record, first, size);
    }
    stream->last_ns = *ns;
    return taken ? TAKEN : DAMAGED;
}

static const struct record *take_quickly(struct stream_context *context, struct stream *stream,
                                         const struct record *next, const struct record *end)
{
    uint64_t until_ns = off_cpu_next_ns(&stream->off_cpu);

    if (stream->follows_unwinder || stream->off_cpu.delays.count)
        return next;
    next = take_plain_calls(&stream->tracker, &context->probes, &context->timebase, next, end,
                            until_ns, &stream->last_ns);
    if (!context->plans.values)
        return next;
    return notes_take_calls(values_notes(context->plans.values), &stream->tracker, &context->probes,
                            &context->timebase, next, end, until_ns, &stream->last_ns);
}

static enum take_result drain_chunk(struct stream_context *context, struct stream *stream,
                                    const char *chunk, uint32_t used, uint64_t turn_ns,
                                    uint64_t *ns)
{
    const struct record *next = (const struct record *)(chunk + stream->offset);
    const struct record *end = (const struct record *)(chunk + used);
    enum take_result result = TAKEN;

    while ((next = take_quickly(context, stream, next, end)) < end) {
        result = take_slowly(context, stream, &next, end, turn_ns, ns);
        if (result == NOT_YET || result == NEXT_ROUND)
            break;
        if (result == DAMAGED)
            note_damage(context, stream);
        else
            stream->in_damage = false;
        result = TAKEN;
    }
    stream->offset = (const char *)next - chunk;
    return result;
}

/* Whether the first chunk in the queue is the one to read. */
static bool is_next(struct stream_context *context, struct stream *stream)
{
    if (stream->queue.items[0].sequence != stream->next_sequence) {
        if (!stream->dead && stream->rounds_behind++ < ROUNDS_TO_APPEAR)
            return false;
        note_damage(context, stream);
        stream->next_sequence = stream->queue.items[0].sequence;
    }
    stream->rounds_behind = 0;
    return true;
}

bool stream_is_busy(const struct stream *stream)
{
    return stream->queue.count >= BUSY_SMALL_CHUNKS ||
           (stream->queue.count > 1 && stream->queue.items[0].index < LARGE_CHUNKS);
}

uint64_t stream_drain(struct stream_context *context, struct stream *stream, uint64_t turn_ns)
{
    while (stream->queue.count && is_next(context, stream)) {
        /* In this order: once a chunk is full, or has a successor, `used` is final. */
        uint32_t index = stream->queue.items[0].index;
        uint32_t state =
            stream->queue.items[0].copy ? CHUNK_FULL : shared_load(&context->pool->states[index]);
        struct chunk *chunk = first_chunk(context, stream);
        uint32_t used = shared_load(&chunk->used);
        uint64_t ns = 0;

        if ((state != CHUNK_ACTIVE && state != CHUNK_FULL) || used < stream->offset ||
            (used > chunk_size(index) && !stream->queue.items[0].copy) || used % RECORD_SIZE ||
            shared_load(&chunk->origin.id) != stream->origin.id) {
            note_damage(context, stream);
        } else {
            enum take_result result =
                drain_chunk(context, stream, (char *)chunk, used, turn_ns, &ns);

            if (result == NOT_YET)
                return ns;
            if (!stream->in_damage)
                follow_name(stream, chunk);
            if (result == NEXT_ROUND || (state == CHUNK_ACTIVE && stream->queue.count == 1))
                break;
        }
        release_first_chunk(context, stream);
    }
    /* A thread that switches often and calls nothing must not fill the recorder's memory. */
    if (!stream->rounds_behind && !stream->has_ring)
        stream_take_off_cpu(stream, off_cpu_overflow_ns(&stream->off_cpu), is_in_its_calls(stream));
    return STREAM_DRAINED;
}
