#include "cmd/record/streams/streams.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cmd/record/host/procfs.h"
#include "cmd/record/streams/attached.h"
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

static void leave_image(struct streams *streams, struct image *image)
{
    /* A thread that has made no call yet may still resume a coroutine. */
    if (--image->streams == 0 && (image->replacing || map_is_empty(&image->parked)))
        image_destroy(map_remove(&streams->images, image->id));
}

static struct stack_range stack_of(const struct stream_origin *origin)
{
    return (struct stack_range){origin->stack_low, origin->stack_high};
}

static struct stream *create(struct streams *streams, const struct stream_origin *origin)
{
    struct stream *stream = allocate(1, sizeof *stream);
    struct thread_entry thread = {
        .pid = origin->pid, .tid = origin->tid, .name = stream->origin.name};

    if (!origin->foreign || !streams->is_attached)
        thread.parent_pid = add_traced_process(streams, origin);
    stream->origin = *origin;
    stream->origin.name[THREAD_NAME_SIZE - 1] = '\0';
    stream->own_pid = origin->pid;
    stream->own_tid = origin->tid;
    stream->offset = sizeof(struct chunk);
    tracker_init(&stream->tracker, streams->writer, image_of(streams, origin), thread,
                 stack_of(origin));
    array_add(&streams->all, stream);
    return stream;
}

/* The id has come back, or there was an exec: the older of the two is over. */
static void index_by_tid(struct streams *streams, struct stream *stream)
{
    struct stream *other = map_get(&streams->by_tid, stream->origin.tid);

    if (other && other->origin.id > stream->origin.id) {
        stream->superseded = true;
    } else {
        if (other && other != stream)
            other->superseded = true;
        map_put(&streams->by_tid, stream->origin.tid, stream);
    }
}

/* The last of a process's or a thread's ids is that of its own namespace. */
static pid_t read_own_id(pid_t pid, pid_t tid, const char *field)
{
    char ids[512];

    process_read_field(pid, tid, field, ids, sizeof ids);
    return strtol(strrchr(ids, '\t') ?: ids, NULL, 10);
}

void streams_add_waiting(struct streams *streams, pid_t pid, pid_t tid, struct context *context,
                         uint64_t context_ns)
{
    struct stream_origin origin = {.pid = pid, .tid = tid};
    struct thread_status status;
    struct stream *stream;

    if (map_get(&streams->by_tid, tid) || !process_read_status(pid, tid, &status)) {
        context_destroy(context);
        return;
    }
    origin.parent_pid = status.parent;
    memcpy(origin.name, status.name, sizeof origin.name);
    stream = create(streams, &origin);
    stream->is_waiting = true;
    stream->tracker.context = context;
    stream->context_ns = context_ns;
    if (process_is_in_other_namespace(pid, "pid")) {
        stream->own_pid = read_own_id(pid, tid, "NStgid");
        stream->own_tid = read_own_id(pid, tid, "NSpid");
    }
    /* Only then does it need the kernel's events. */
    if (context_ns)
        index_by_tid(streams, stream);
}

/* Threads in two namespaces can have the same ids, but hardly the same stack. */
static bool is_waiting_for(const struct stream *stream, const struct stream_origin *origin)
{
    if (!stream->is_waiting || stream->superseded || stream->own_pid != origin->pid ||
        stream->own_tid != origin->tid)
        return false;
    return origin->foreign ? range_has(stack_of(origin), stream->tracker.context->stack_pointer)
                           : stream->origin.tid == origin->tid;
}

static struct stream *take_over_waiting(struct streams *streams, const struct stream_origin *origin)
{
    struct stream *stream = NULL;
    struct stream_origin known;

    array_for_each(each, &streams->all)
        if (is_waiting_for(*each, origin))
            stream = *each;
    if (!stream)
        return NULL;
    known = stream->origin;
    stream->is_waiting = false;
    stream->origin = *origin;
    stream->origin.pid = known.pid;
    stream->origin.tid = known.tid;
    stream->origin.foreign = false;
    memcpy(stream->origin.name, known.name, sizeof known.name);
    leave_image(streams, stream->tracker.image);
    stream->tracker.image = image_of(streams, origin);
    stream->tracker.own_stack = stack_of(origin);
    /* The calls of a coroutine keep their slots while it is suspended, so checks prove nothing. */
    if (!range_has(stack_of(origin), stream->tracker.context->stack_pointer)) {
        tracker_end_all(&stream->tracker, stream->last_ns, CALL_UNFINISHED);
        context_cut(stream->tracker.context, 0);
    }
    return stream;
}

static struct stream *add(struct streams *streams, const struct stream_origin *origin)
{
    struct stream *stream = streams->is_attached ? take_over_waiting(streams, origin) : NULL;

    stream = stream ?: create(streams, origin);
    count_row_find(streams, stream);
    stream->resources =
        (struct resource_stream){&stream->tracker, .ids = {origin->image, origin->program}};
    map_put(&streams->by_id, origin->id, stream);
    if (!stream->origin.foreign)
        index_by_tid(streams, stream);
    return stream;
}

void streams_identify(struct streams *streams, struct stream *stream, pid_t pid, pid_t tid)
{
    struct stream_origin *origin = &stream->origin;
    struct thread_entry *thread = &stream->tracker.thread;
    pid_t parent = 0;

    array_for_each(other, &streams->all)
        if ((*other)->own_pid == origin->parent_pid && !(*other)->origin.foreign)
            parent = (*other)->origin.pid;
    origin->foreign = false;
    origin->parent_pid = parent;
    thread->pid = origin->pid = pid;
    thread->tid = origin->tid = tid;
    thread->parent_pid = add_traced_process(streams, origin);
    index_by_tid(streams, stream);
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
    leave_image(streams, image);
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

void streams_cut(struct streams *streams, uint64_t ns)
{
    array_for_each(stream, &streams->all) {
        stream_last_until(*stream, ns);
        tracker_end_all(&(*stream)->tracker, (*stream)->last_ns, CALL_UNFINISHED);
    }
    /* Until a RECORD_RESUME. */
    array_for_each(stream, &streams->all)
        (*stream)->tracker.image->is_off |= ns != 0;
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
        context_destroy(streams->forks[i].context);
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
        stream_follow_title(stream, now_ns);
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
    array_for_each(stream, &streams->all)
        attached_check(streams, *stream);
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
