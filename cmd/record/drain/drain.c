#include "cmd/record/drain/drain.h"

#include <errno.h>
#include <signal.h>

#include "cmd/record/host/procfs.h"
#include "cmd/record/transport/session.h"
#include "utils/base/cpus.h"
#include "utils/base/units.h"

/* While chunks keep coming the recorder polls, which spares the program a wake-up for each. */
#define POLL_NS (500 * NS_PER_US)
#define KEEP_POLLING_NS (10 * NS_PER_MS)
#define CHECK_NS (100 * NS_PER_MS)
/* With CHECK_NS, this bounds what a killed recorder loses. */
#define FLUSH_NS (400 * NS_PER_MS)
/* Days of doing nothing but losing records: a larger count is a stray write. */
#define MOST_LOST (UINT64_C(1) << 48)

enum { NEW_STREAMS_PER_CHECK = 256, MOST_WORKERS = 32 };

static const char *const loss_causes[LOSS_CAUSES] = {
    [LOSS_POOL_FULL] = "the recorder fell behind, and --drop was given",
    [LOSS_NO_CHUNK] = "too many threads were alive at once, or the program had no memory for more",
    [LOSS_NO_MEMORY] = "the program had no memory left for ftr's tables",
    [LOSS_TABLE_FULL] = "the program has too many different calls",
    [LOSS_NO_STUB] = "the system refused executable memory; use -finstrument-functions",
    [LOSS_BEFORE_START] = "too many calls came before the program was relocated",
};

struct drain *drain_create(struct pool *pool, const struct pool_settings *settings,
                           struct trace_writer *writer)
{
    struct drain *drain = allocate(1, sizeof *drain);

    drain->settings = *settings;
    drain->context.pool = pool;
    timebase_init(&drain->context.timebase, settings->use_counter);
    probes_init(&drain->context.probes, pool, writer);
    workers_init(&drain->workers, MIN(usable_cpus(), MOST_WORKERS));
    drain->deadline_ns = UINT64_MAX;
    drain->snapshots.rings =
        (struct rings){.context = &drain->context, .space = settings->ring_space};
    drain->context.plans.probes = &drain->context.probes;
    drain->context.plans.timebase = &drain->context.timebase;
    drain->checked_ns = drain->flushed_ns = drain->context.timebase.first.ns;
    return drain;
}

void drain_destroy(struct drain *drain)
{
    for (struct image *image; (image = map_pop(&drain->images));)
        image_destroy(image);
    for (size_t i = 0; i < REMEMBERED_FORKS; i++)
        open_calls_free(&drain->context.forks[i].calls);
    snapshots_deinit(&drain->snapshots);
    process_tree_deinit(&drain->tree);
    kernel_recorder_destroy(drain->kernel);
    calibration_deinit(&drain->context.calibration);
    plans_deinit(&drain->context.plans);
    spans_deinit(&drain->context.spans);
    probes_deinit(&drain->context.probes);
    array_free(&drain->context.streams);
    workers_deinit(&drain->workers);
    array_free(&drain->busy_streams);
    array_free(&drain->turns);
    free(drain);
}

static struct image *image_of(struct drain *drain, const struct stream_origin *origin)
{
    struct image *image = map_get(&drain->images, origin->image);

    if (!image) {
        image = allocate(1, sizeof *image);
        image->id = origin->image;
        image->pid = origin->pid;
        map_put(&drain->images, image->id, image);
    }
    image->streams++;
    return image;
}

static struct stream *add_stream(struct drain *drain, const struct stream_origin *origin)
{
    struct stream *stream = stream_create(&drain->context, origin, image_of(drain, origin));
    struct stream *namesake = map_get(&drain->streams_by_tid, origin->tid);

    stream->tracker.thread.parent_pid =
        process_tree_add_traced(&drain->tree, origin->pid, origin->parent_pid);
    array_add(&drain->context.streams, stream);
    map_put(&drain->streams_by_id, origin->id, stream);
    if (origin->foreign)
        return stream;
    /* The id has come back, or there was an exec: the older of the two is over. */
    if (namesake && namesake->origin.id > origin->id) {
        stream->superseded = true;
    } else {
        if (namesake)
            namesake->superseded = true;
        map_put(&drain->streams_by_tid, origin->tid, stream);
    }
    return stream;
}

static void remove_stream(struct drain *drain, struct stream *stream)
{
    struct image *image = stream->tracker.image;

    map_remove(&drain->streams_by_id, stream->origin.id);
    if (map_get(&drain->streams_by_tid, stream->origin.tid) == stream)
        map_remove(&drain->streams_by_tid, stream->origin.tid);
    drain->too_deep += stream->tracker.too_deep;
    stream_destroy(&drain->context, stream);
    /* A thread that has made no call yet may still resume a coroutine. */
    if (--image->streams == 0 && (image->replacing || map_is_empty(&image->parked)))
        image_destroy(map_remove(&drain->images, image->id));
}

static struct stream *stream_of(void *argument, const struct stream_origin *origin)
{
    struct drain *drain = argument;
    struct stream *stream = map_get(&drain->streams_by_id, origin->id);

    return stream ? stream : add_stream(drain, origin);
}

static bool adopt_chunk(struct drain *drain, uint32_t index)
{
    struct chunk chunk;

    memcpy(&chunk, pool_chunk(drain->context.pool, index), sizeof chunk);
    if (!chunk.origin.id || chunk.origin.pid <= 0 || chunk.origin.tid <= 0 ||
        chunk.used > chunk_size(index))
        return false;
    stream_add_chunk(&drain->context, stream_of(drain, &chunk.origin),
                     (struct queued_chunk){index, chunk.sequence, NULL});
    return true;
}

/* An ancestor that is waiting for the process has been held up as well. */
static void share_delay(struct drain *drain, const struct request *request)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t delay_ns = cursor_fixed(&(struct cursor){request->data, 8, false}, 8);
    pid_t pid = request->pid;

    for (int generation = 0;
         generation < MOST_GENERATIONS && (pid = process_tree_parent(&drain->tree, pid));
         generation++)
        array_for_each(each, &drain->context.streams)
            if ((*each)->origin.pid == pid && !(*each)->origin.foreign && !(*each)->has_ring &&
                process_may_await_child(pid, (*each)->origin.tid))
                off_cpu_add_delay(&(*each)->off_cpu, now_ns - MIN(delay_ns, now_ns), now_ns);
}

static void answer(struct drain *drain, uint32_t index)
{
    struct pool *pool = drain->context.pool;
    struct request *shared = pool_chunk(pool, index), request;

    memcpy(&request, shared, sizeof request);
    process_tree_add(&drain->tree, request.pid, request.parent_pid);
    if (request.kind == REQUEST_PLAN && drain->settings.asks_for_plans)
        plans_answer(&drain->context.plans,
                     cursor_fixed(&(struct cursor){request.data, 4, false}, 4));
    else if (request.kind == REQUEST_TELL_DELAY)
        share_delay(drain, &request);
    else if (request.kind == REQUEST_SOCKET && drain->session)
        session_listen_in_folder(drain->session);
    else
        shared->binary = probes_answer(&drain->context.probes, &request);
    memcpy(shared->data, request.data, sizeof request.data);
    shared_store(&pool->states[index], CHUNK_ANSWERED);
    futex_wake(&pool->states[index], INT_MAX);
}

static void scan_pool(struct drain *drain)
{
    struct pool *pool = drain->context.pool;

    for (uint32_t index = 0; index < CHUNKS; index++) {
        uint32_t state = shared_load(&pool->states[index]);

        if (state <= CHUNK_CLAIMED || state == CHUNK_ANSWERED || drain->context.owners[index])
            continue;
        if (state == CHUNK_REQUEST) {
            answer(drain, index);
        } else if (state > CHUNK_ANSWERED || !adopt_chunk(drain, index)) {
            drain->context.damaged = true;
            shared_store(&pool->states[index], CHUNK_FREE);
        }
    }
}

/* There is no repairing the header: the program has most likely stopped recording by now. */
static void check_header(struct drain *drain)
{
    struct pool *pool = drain->context.pool;

    if (memcmp(&pool->settings, &drain->settings, sizeof drain->settings) != 0 ||
        (!drain->released &&
         shared_load(&pool->recorder_alive) != (uint32_t)drain->settings.recorder_pid))
        drain->context.damaged = true;
    for (int cause = 0; cause < LOSS_CAUSES; cause++) {
        uint64_t lost = shared_load(&pool->lost[cause]);
        bool can_happen = cause != LOSS_POOL_FULL || drain->settings.drop;

        if (lost < drain->lost[cause] || lost > (can_happen ? MOST_LOST : 0))
            drain->context.damaged = true;
    }
}

/*
 * A thread can be named by another, and then make too few calls to start a new chunk. Looks ever
 * more rarely, as there may be thousands. Not at a leader, which exec would have renamed.
 */
static void refresh_name(struct drain *drain, struct stream *stream)
{
    const struct stream_origin *origin = &stream->origin;
    struct chunk *chunk;

    if (origin->pid == origin->tid || !stream->queue.count ||
        __builtin_popcount(++stream->name_checks) != 1)
        return;
    chunk = pool_chunk(drain->context.pool, array_last(&stream->queue)->index);
    process_read_thread_name(origin->pid, origin->tid, chunk->origin.name, THREAD_NAME_SIZE);
}

static bool is_alive(const struct stream *stream)
{
    const struct stream_origin *origin = &stream->origin;

    if (tgkill(origin->pid, origin->tid, 0) && errno == ESRCH)
        return false;
    return origin->pid != origin->tid || !process_is_zombie(origin->pid);
}

/* Before the round's clock is read, so that the round has all the records of a dead thread. */
static void check_threads(struct drain *drain, uint64_t now_ns, bool is_urgent)
{
    bool due =
        is_urgent || now_ns - drain->checked_ns >= CHECK_NS ||
        drain->context.streams.count >= 2 * drain->streams_at_last_check + NEW_STREAMS_PER_CHECK;
    size_t alive = 0;

    array_for_each(each, &drain->context.streams) {
        struct stream *stream = *each;

        stream->dead |= stream->superseded;
        if (due && !stream->dead && !stream->origin.foreign) {
            stream->dead = !is_alive(stream);
            if (!stream->dead) {
                stream->alive_ns = now_ns;
                refresh_name(drain, stream);
            }
        }
        alive += !stream->dead;
    }
    if (due) {
        drain->checked_ns = now_ns;
        drain->streams_at_last_check = alive;
    }
}

static void drain_in_turn(struct drain *drain, struct stream *stream, uint64_t turn_ns)
{
    uint64_t waits_ns = stream_drain(&drain->context, stream, turn_ns);

    if (waits_ns != STREAM_DRAINED)
        heap_push(&drain->turns, (struct heap_entry){waits_ns, stream->origin.id, stream});
}

/* After the scan, so that a thread that was in a call at the time has its stream. */
static void take_kernel_events(struct drain *drain)
{
    kernel_recorder_round(drain->kernel, drain->context.timebase.to.ns, &drain->streams_by_tid,
                          drain->context.streams.items, drain->context.streams.count);
}

static void drain_busy_stream(void *argument, size_t job, struct worker *worker)
{
    struct drain *drain = argument;
    struct stream *stream = drain->busy_streams.items[job];

    stream->tracker.worker = worker;
    drain_in_turn(drain, stream, 0);
    stream->tracker.worker = NULL;
}

/* Up to its first record that needs a turn, each stream can go ahead of the others. */
static void drain_streams(void *argument)
{
    struct drain *drain = argument;

    drain->busy_streams.count = 0;
    array_for_each(stream, &drain->context.streams) {
        if (stream_is_busy(*stream))
            array_add(&drain->busy_streams, *stream);
        else
            drain_in_turn(drain, *stream, 0);
    }
    if (drain->busy_streams.count)
        workers_run(&drain->workers,
                    (struct job_list){drain_busy_stream, drain, drain->busy_streams.count});
    while (drain->turns.count) {
        struct stream *earliest = heap_pop(&drain->turns).value;

        drain_in_turn(drain, earliest, heap_least_key(&drain->turns));
    }
}

static void remove_dead_streams(struct drain *drain)
{
    size_t kept = 0;

    array_for_each(stream, &drain->context.streams) {
        if ((*stream)->dead && !(*stream)->is_kept)
            remove_stream(drain, *stream);
        else
            drain->context.streams.items[kept++] = *stream;
    }
    drain->context.streams.count = kept;
}

static void write_loss(struct drain *drain, uint64_t records, const char *cause)
{
    trace_writer_add(drain->context.probes.writer, ENTRY_LOSS,
                     &(struct loss_entry){records, cause});
}

static void flush(struct drain *drain)
{
    for (int cause = 0; cause < LOSS_CAUSES && !drain->context.damaged; cause++) {
        uint64_t lost = shared_load(&drain->context.pool->lost[cause]);

        if (lost > drain->lost[cause]) {
            write_loss(drain, lost - drain->lost[cause], loss_causes[cause]);
            drain->lost[cause] = lost;
        }
    }
    if (!drain->context.damaged)
        untraced_collect(&drain->untraced, drain->context.probes.writer, drain->context.pool);
    kernel_recorder_flush(drain->kernel, false);
    if (drain->context.damaged && !drain->damage_written)
        write_loss(drain, 0, "the program damaged the shared memory");
    drain->damage_written = drain->context.damaged;
    array_for_each(stream, &drain->context.streams)
        encoder_flush(&(*stream)->tracker.encoder);
    trace_writer_flush(drain->context.probes.writer);
}

void drain_release(struct drain *drain)
{
    shared_store(&drain->released, true);
    shared_store(&drain->context.pool->recorder_alive, 0);
}

static void release_program(struct drain *drain)
{
    check_header(drain);
    drain_release(drain);
}

/* Only as many as there is room for. The others would find none, and take the recorder's CPU. */
static void wake_waiters(struct drain *drain)
{
    struct pool *pool = drain->context.pool;

    if (shared_load(&pool->waiting))
        drain->wakings +=
            futex_wake(&pool->rounds, drain->released ? INT_MAX : (int)drain->settings.backlog);
}

/* The copies are made first, so that the round's clock is read after their last record. */
static void take_snapshot(struct drain *drain, uint32_t cause, uint64_t now_ns)
{
    struct snapshots *snapshots = &drain->snapshots;
    struct snapshot snapshot = snapshots_begin(snapshots, cause, now_ns);

    rings_scan(&snapshots->rings, stream_of, drain);
    rings_copy(&snapshots->rings);
    shared_replace(&drain->context.pool->snapshot_asked, SNAPSHOT_COPYING, 0);
    wake_waiters(drain);
    timebase_advance(&drain->context.timebase);
    snapshots_note_time(snapshots, &drain->context.timebase);
    scan_pool(drain);
    take_kernel_events(drain);
    snapshots_replay(snapshots, drain_streams, drain);
    rings_end_window(&snapshots->rings, now_ns);
    remove_dead_streams(drain);
    flush(drain);
    snapshots_finish(snapshots, snapshot);
}

static void take_records(struct drain *drain, bool is_starved)
{
    struct snapshots *snapshots = &drain->snapshots;

    timebase_advance(&drain->context.timebase);
    scan_pool(drain);
    if (drain->settings.ring_chunks) {
        snapshots_note_time(snapshots, &drain->context.timebase);
        rings_scan(&snapshots->rings, stream_of, drain);
    }
    take_kernel_events(drain);
    drain_streams(drain);
    if (drain->settings.ring_chunks)
        rings_trim(&snapshots->rings, is_starved);
    remove_dead_streams(drain);
}

static void run_round(struct drain *drain, bool is_last)
{
    struct trace_writer *writer = drain->context.probes.writer;
    struct pool *pool = drain->context.pool;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    uint32_t cause = drain->settings.ring_chunks ? snapshots_due(&drain->snapshots, is_last) : 0;
    bool is_starved = shared_swap(&pool->starved, 0);

    /* A snapshot must know which of its threads are dead, even those that are new. */
    if (cause)
        rings_scan(&drain->snapshots.rings, stream_of, drain);
    check_threads(drain, now_ns, is_starved || is_last || cause);
    check_header(drain);
    if (cause)
        take_snapshot(drain, cause, now_ns);
    else
        take_records(drain, is_starved);
    shared_add(&pool->rounds, 1);
    wake_waiters(drain);
    if (now_ns - drain->flushed_ns >= FLUSH_NS || series_is_due(&drain->series, writer)) {
        drain->flushed_ns = now_ns;
        flush(drain);
        if (series_is_due(&drain->series, writer) && !is_last && !writer->is_full &&
            !writer->failure)
            series_advance(&drain->series, writer, drain->context.timebase.to.ns);
    }
    if (writer->failure)
        release_program(drain);
}

void drain_round(struct drain *drain)
{
    run_round(drain, false);
}

void drain_finish(struct drain *drain)
{
    release_program(drain);
    run_round(drain, true);
    kernel_recorder_flush(drain->kernel, true);
    array_for_each(stream, &drain->context.streams)
        remove_stream(drain, *stream);
    drain->context.streams.count = 0;
    kernel_recorder_flush(drain->kernel, true);
    if (drain->too_deep)
        write_loss(drain, 2 * drain->too_deep, "calls were nested too deep");
    flush(drain);
}

static const char *limit_reached(const struct drain *drain)
{
    if (drain->context.probes.writer->is_full)
        return "it has reached --max-size";
    if (clock_ns(CLOCK_MONOTONIC) >= drain->deadline_ns)
        return "its --duration is over";
    if (drain->may_be_finished && shared_load(&drain->context.pool->finish_asked))
        return "it was told to finish";
    return NULL;
}

const char *drain_run(struct drain *drain)
{
    struct pool *pool = drain->context.pool;
    const char *limit = NULL;
    uint64_t busy_ns = 0;

    for (;;) {
        uint32_t doorbell = shared_load(&pool->doorbell);
        uint64_t work = drain->context.chunks_freed + drain->wakings, start_ns, spent_ns;
        bool idle;

        if (shared_load(&drain->stopping) || (limit = limit_reached(drain)))
            break;
        drain_round(drain);
        start_ns = drain->context.timebase.to.ns;
        if (drain->context.chunks_freed + drain->wakings != work)
            busy_ns = start_ns;
        idle = start_ns - busy_ns > KEEP_POLLING_NS;
        shared_swap(&pool->recorder_asleep, idle);
        spent_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        if (idle || spent_ns < POLL_NS)
            futex_wait(&pool->doorbell, doorbell,
                       MIN(idle ? kernel_recorder_patience_ns(drain->kernel, CHECK_NS)
                                : POLL_NS - spent_ns,
                           drain->deadline_ns - MIN(start_ns + spent_ns, drain->deadline_ns)));
    }
    /* The program may then take its hooks out. */
    if (limit)
        shared_store(&pool->finish_asked, 1);
    drain_finish(drain);
    return drain->context.probes.writer->is_full ? limit_reached(drain) : limit;
}

void drain_stop(struct drain *drain)
{
    shared_store(&drain->stopping, 1);
    ring_doorbell(drain->context.pool);
}

uint64_t drain_lost_records(const struct drain *drain)
{
    uint64_t lost = 2 * drain->too_deep + kernel_recorder_lost(drain->kernel);

    for (int cause = 0; cause < LOSS_CAUSES; cause++)
        lost += drain->lost[cause];
    return lost;
}
