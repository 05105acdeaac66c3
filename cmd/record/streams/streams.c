#include "cmd/record/streams/streams.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cmd/record/host/procfs.h"
#include "utils/base/units.h"

enum { NEW_STREAMS_PER_CHECK = 256, BUSY_SMALL_CHUNKS = 16 };

/* Reused ids can make a loop. */
enum { MOST_GENERATIONS = 64 };

struct tree_process {
    pid_t parent;
    bool is_traced;
};

struct tree_process *streams_add_process(struct streams *streams, pid_t pid, pid_t parent)
{
    struct tree_process *process = map_intern(&streams->processes, pid, sizeof *process);

    /* An orphan names the recorder as its parent, and keeps the one that it had. */
    if (parent && parent != getpid())
        process->parent = parent;
    return process;
}

/* Returns its nearest traced ancestor, which may have started it through a shell; or 0. */
static pid_t add_traced_process(struct streams *streams, const struct stream_origin *origin)
{
    struct tree_process *process = streams_add_process(streams, origin->pid, origin->parent_pid);

    process->is_traced = true;
    for (int generation = 0; process && generation < MOST_GENERATIONS; generation++) {
        pid_t ancestor = process->parent;

        process = map_get(&streams->processes, ancestor);
        if (process && process->is_traced)
            return ancestor;
    }
    return 0;
}

static struct image *image_of(struct streams *streams, const struct stream_origin *origin)
{
    struct image *image = map_get(&streams->images, origin->image);

    if (!image) {
        image = allocate(1, sizeof *image);
        image->id = origin->image;
        image->pid = origin->pid;
        map_put(&streams->images, image->id, image);
    }
    image->streams++;
    return image;
}

static struct stream *add(struct streams *streams, const struct stream_origin *origin)
{
    struct stream *stream = allocate(1, sizeof *stream);
    struct stream *other = map_get(&streams->by_tid, origin->tid);
    struct thread_entry thread = {.pid = origin->pid,
                                  .tid = origin->tid,
                                  .name = stream->origin.name,
                                  .parent_pid = add_traced_process(streams, origin)};

    stream->origin = *origin;
    stream->origin.name[THREAD_NAME_SIZE - 1] = '\0';
    stream->offset = sizeof(struct chunk);
    tracker_init(&stream->tracker, streams->writer, image_of(streams, origin), thread,
                 (struct stack_range){origin->stack_low, origin->stack_high});
    count_row_find(streams, stream);
    array_add(&streams->all, stream);
    map_put(&streams->by_id, origin->id, stream);
    if (origin->foreign)
        return stream;
    members_note(streams->members, origin->pid);
    /* The id has come back, or there was an exec: the older of the two is over. */
    if (other && other->origin.id > origin->id) {
        stream->superseded = true;
    } else {
        if (other)
            other->superseded = true;
        map_put(&streams->by_tid, origin->tid, stream);
    }
    return stream;
}

struct stream *streams_get(struct streams *streams, const struct stream_origin *origin)
{
    return map_get(&streams->by_id, origin->id) ?: add(streams, origin);
}

static void remove_stream(struct streams *streams, struct stream *stream)
{
    struct image *image = stream->tracker.image;

    map_remove(&streams->by_id, stream->origin.id);
    if (map_get(&streams->by_tid, stream->origin.tid) == stream)
        map_remove(&streams->by_tid, stream->origin.tid);
    streams->too_deep += stream->tracker.too_deep;
    stream_destroy(streams, stream);
    /* A thread that has made no call yet may still resume a coroutine. */
    if (--image->streams == 0 && (image->replacing || map_is_empty(&image->parked)))
        image_destroy(map_remove(&streams->images, image->id));
}

void streams_remove_dead(struct streams *streams)
{
    size_t kept = 0;

    array_for_each(stream, &streams->all) {
        if ((*stream)->dead && (*stream)->withheld != WITHHELD_STILL)
            remove_stream(streams, *stream);
        else
            streams->all.items[kept++] = *stream;
    }
    streams->all.count = kept;
}

void streams_finish(struct streams *streams)
{
    array_for_each(stream, &streams->all)
        remove_stream(streams, *stream);
    streams->all.count = 0;
    if (streams->too_deep)
        losses_add(streams->losses, 2 * streams->too_deep, "calls were nested too deep");
}

void streams_deinit(struct streams *streams)
{
    for (struct image *image; (image = map_pop(&streams->images));)
        image_destroy(image);
    for (size_t i = 0; i < REMEMBERED_FORKS; i++) {
        open_calls_free(&streams->forks[i].calls);
        array_free(&streams->forks[i].sites);
    }
    map_clear(&streams->processes, free);
    calibration_deinit(&streams->calibration);
    spans_deinit(&streams->spans);
    array_free(&streams->all);
    array_free(&streams->busy);
    array_free(&streams->turns);
}

/*
 * A thread can be named by another, and then make too few calls to start a new chunk. Looks ever
 * more rarely, as there may be thousands. Not at a leader, which exec would have renamed.
 */
static void refresh_name(struct stream *stream)
{
    const struct stream_origin *origin = &stream->origin;

    if (origin->pid != origin->tid && stream->queue.count &&
        __builtin_popcount(++stream->name_checks) == 1)
        process_read_thread_name(origin->pid, origin->tid,
                                 array_last(&stream->queue)->chunk->origin.name, THREAD_NAME_SIZE);
}

/* A leader that has ended can still be signalled, until its process is reaped. */
static bool is_alive(const struct stream_origin *origin)
{
    if (tgkill(origin->pid, origin->tid, 0) && errno == ESRCH)
        return false;
    return origin->pid != origin->tid ||
           !process_has_state(origin->pid, origin->pid, THREAD_ZOMBIE);
}

void streams_check(struct streams *streams, uint64_t now_ns, bool is_urgent)
{
    bool due = is_urgent || now_ns - streams->checked_ns >= LIFE_CHECK_NS ||
               streams->all.count >= 2 * streams->alive_at_check + NEW_STREAMS_PER_CHECK;
    size_t alive = 0;

    array_for_each(each, &streams->all) {
        struct stream *stream = *each;

        stream->dead |= stream->superseded;
        if (due && !stream->dead && !stream->origin.foreign) {
            stream->dead = !is_alive(&stream->origin);
            if (!stream->dead) {
                stream->alive_ns = now_ns;
                refresh_name(stream);
            }
        }
        alive += !stream->dead;
    }
    if (due) {
        streams->checked_ns = now_ns;
        streams->alive_at_check = alive;
    }
}

void streams_share_delay(struct streams *streams, pid_t pid, uint64_t delay_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const struct tree_process *process;

    for (int generation = 0;
         generation < MOST_GENERATIONS && (process = map_get(&streams->processes, pid)) &&
         (pid = process->parent);
         generation++)
        array_for_each(each, &streams->all)
            if ((*each)->origin.pid == pid && !(*each)->origin.foreign && !(*each)->withheld &&
                process_may_await_child(pid, (*each)->origin.tid))
                off_cpu_add_delay(&(*each)->off_cpu, now_ns - MIN(delay_ns, now_ns), now_ns);
}

static void drain_in_turn(struct streams *streams, struct stream *stream, uint64_t turn_ns)
{
    uint64_t waits_ns = stream_drain(streams, stream, turn_ns);

    if (waits_ns != STREAM_DRAINED)
        heap_push(&streams->turns, (struct heap_entry){waits_ns, stream->origin.id, stream});
}

/* Whether it has enough records waiting to be worth waking a worker for. */
static bool is_busy(const struct stream *stream)
{
    return stream->queue.count >= BUSY_SMALL_CHUNKS ||
           (stream->queue.count > 1 && stream->queue.items[0].size > SMALL_CHUNK_SIZE);
}

static void drain_busy_stream(void *argument, size_t job, struct worker *worker)
{
    struct streams *streams = argument;
    struct stream *stream = streams->busy.items[job];

    stream->tracker.worker = worker;
    drain_in_turn(streams, stream, 0);
    stream->tracker.worker = NULL;
}

/*
 * Up to its first record that needs a turn, each stream can go ahead of the others, and the busy
 * ones do so side by side. What is left is merged by time, on this thread.
 */
void streams_drain(struct streams *streams)
{
    streams->busy.count = 0;
    array_for_each(stream, &streams->all) {
        if (is_busy(*stream))
            array_add(&streams->busy, *stream);
        else
            drain_in_turn(streams, *stream, 0);
    }
    if (streams->busy.count)
        workers_run(streams->workers,
                    (struct job_list){drain_busy_stream, streams, streams->busy.count});
    while (streams->turns.count) {
        struct stream *earliest = heap_pop(&streams->turns).value;

        drain_in_turn(streams, earliest, heap_least_key(&streams->turns));
    }
}
