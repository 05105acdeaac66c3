#include "cmd/record/kernel/routing.h"

#include "libmcount/abi/attach.h"
#include "utils/analysis/system/mode_names.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/description.h"

#define NO_THREAD UINT32_MAX

struct waker {
    char *name;
    uint32_t tid; /* 0 for an interrupt */
};

static struct stream *stream_of(struct routing *routing, uint32_t tid)
{
    return map_get(&routing->foreign, tid) ?: map_get(&routing->streams->by_tid, tid);
}

/*
 * The queues of a thread's streams one by one, from `*next` at 0, and then null. Around an exec it
 * has several, and only their records will show which of them an event belongs to.
 */
static struct off_cpu_queue *next_off_cpu(struct routing *routing, uint32_t tid, size_t *next)
{
    struct stream *stream;

    while (*next < routing->superseded.count) {
        stream = routing->superseded.items[(*next)++];
        if ((uint32_t)stream->origin.tid == tid)
            return &stream->off_cpu;
    }
    if ((*next)++ > routing->superseded.count)
        return NULL;
    stream = stream_of(routing, tid);
    return stream ? &stream->off_cpu : NULL;
}

static bool is_shown(const struct routing *routing, const struct mode_frame *frame)
{
    return frame->mode < STORED_MODES || routing->shows_sched;
}

static void start_mark(struct routing *routing, const char *name)
{
    routing->note.count = 0;
    put_text_field(&routing->note, "", name);
}

static void send_mark(struct routing *routing, uint32_t tid, uint64_t time_ns)
{
    struct off_cpu_queue *off_cpu;

    for (size_t next = 0; (off_cpu = next_off_cpu(routing, tid, &next));)
        off_cpu_mark(off_cpu, time_ns, &routing->note);
}

static void free_waker(struct waker *waker)
{
    if (waker)
        free(waker->name);
    free(waker);
}

static void on_enter(void *context, const struct task *task, const struct mode_frame *frame)
{
    struct routing *routing = context;
    struct off_cpu_queue *off_cpu;

    for (size_t next = 0;
         is_shown(routing, frame) && (off_cpu = next_off_cpu(routing, task->thread.tid, &next));)
        off_cpu_enter(off_cpu, frame, task->frames.count,
                      kernel_function_of(&routing->functions, frame));
}

/* The mark follows the sleep, so that it stays when sleeps are hidden. */
static void mark_wakeup(struct routing *routing, const struct task *task,
                        const struct mode_frame *sleep, uint64_t end_ns)
{
    struct waker *waker = map_remove(&routing->wakers, task->thread.tid);

    if (waker && frame_is_exact(sleep)) {
        start_mark(routing, KERNEL_MARK_PREFIX "woken");
        put_text_field(&routing->note, "by", waker->name);
        if (waker->tid)
            put_number_field(&routing->note, "tid", waker->tid);
        field_put(&routing->note,
                  (struct field){.name = "latency",
                                 .text = duration_text(end_ns - task->woken_ns).text,
                                 .is_number = true,
                                 .number = end_ns - task->woken_ns});
        send_mark(routing, task->thread.tid, end_ns);
    }
    free_waker(waker);
}

static void on_leave(void *context, const struct task *task, const struct mode_frame *frame,
                     uint64_t end_ns)
{
    struct routing *routing = context;
    struct off_cpu_queue *off_cpu;

    for (size_t next = 0;
         is_shown(routing, frame) && (off_cpu = next_off_cpu(routing, task->thread.tid, &next));)
        off_cpu_leave(off_cpu, frame, task->frames.count, end_ns);
    if (frame->mode == MODE_ASLEEP && task->woken_ns)
        mark_wakeup(routing, task, frame, end_ns);
}

void routing_init(struct routing *routing, const struct kernel_request *request, bool shows_sched,
                  struct streams *streams, uint64_t start_ns)
{
    *routing = (struct routing){.modes = {.listener = {routing, on_enter, on_leave, NULL},
                                          .is_system_wide = request->system_wide,
                                          .forgets_exited = true},
                                .shows_sched = shows_sched,
                                .shows_tasks = request->categories || request->tracepoints.count,
                                .streams = streams};
    modes_add(&routing->modes, &(struct kernel_event){.kind = KERNEL_START, .time_ns = start_ns});
}

void routing_deinit(struct routing *routing)
{
    modes_deinit(&routing->modes);
    kernel_functions_deinit(&routing->functions);
    for (struct waker *waker; (waker = map_pop(&routing->wakers));)
        free_waker(waker);
    array_free(&routing->cpus);
    array_free(&routing->unmatched);
    map_clear(&routing->foreign, NULL);
    array_free(&routing->superseded);
    array_free(&routing->note);
}

/* For a thread that was off the CPU before it had a stream. */
static void add_time_off(struct routing *routing, struct stream *stream)
{
    const struct task *task = map_get(&routing->modes.tasks, stream->origin.tid);
    const struct mode_frame *frame = task && task->frames.count ? array_last(&task->frames) : NULL;

    if (frame && frame->mode >= STORED_MODES && routing->shows_sched)
        off_cpu_enter(&stream->off_cpu, frame, task->frames.count,
                      kernel_function_of(&routing->functions, frame));
}

void routing_begin_round(struct routing *routing)
{
    routing->superseded.count = routing->unmatched.count = 0;
    map_clear(&routing->foreign, NULL);
    array_for_each(each, &routing->streams->all) {
        struct stream *stream = *each;
        const struct stream_origin *origin = &stream->origin;

        if (stream->superseded && origin->pid == origin->tid)
            array_add(&routing->superseded, stream);
        if (stream->context_ns && !stream->off_cpu.queue.count)
            add_time_off(routing, stream);
        /* A helper thread's events have been left out. */
        if (!origin->foreign || stream->dead || same_text(origin->name, HELPER_NAME))
            continue;
        if (stream->kernel_tid)
            map_put(&routing->foreign, stream->kernel_tid, stream);
        else
            heap_push(&routing->unmatched,
                      (struct heap_entry){origin->on_cpu_ns, origin->id, stream});
    }
}

static struct cpu_turn turn_at(const struct routing *routing, uint32_t cpu, uint64_t ns)
{
    const struct cpu_turns *turns = cpu < routing->cpus.count ? &routing->cpus.items[cpu] : NULL;

    for (uint64_t back = 1; turns && back <= MIN(turns->count, REMEMBERED_TURNS); back++)
        if (turns->latest[(turns->count - back) % REMEMBERED_TURNS].start_ns <= ns)
            return turns->latest[(turns->count - back) % REMEMBERED_TURNS];
    return (struct cpu_turn){.tid = NO_THREAD};
}

static void match(struct routing *routing, struct stream *stream)
{
    struct cpu_turn turn = turn_at(routing, stream->origin.cpu, stream->origin.on_cpu_ns);
    struct stream *before;

    stream->kernel_tid = turn.tid;
    if (stream->kernel_tid == NO_THREAD) {
        routing->given_up++;
        return;
    }
    if (routing->streams->is_attached) {
        before = map_get(&routing->streams->by_tid, turn.tid);
        streams_identify(routing->streams, stream, turn.pid, turn.tid);
        if (before && before->superseded)
            array_add(&routing->superseded, before);
        return;
    }
    /* There was an exec. */
    before = map_put(&routing->foreign, stream->kernel_tid, stream);
    if (before)
        before->dead = true;
}

static void add_turn(struct routing *routing, const struct kernel_event *event, uint32_t tid)
{
    struct cpu_turns *turns;

    array_extend(&routing->cpus, event->cpu + 1);
    turns = &routing->cpus.items[event->cpu];
    turns->latest[turns->count++ % REMEMBERED_TURNS] =
        (struct cpu_turn){event->time_ns, event->thread ? event->thread->pid : 0, tid};
}

static void match_before(struct routing *routing, uint64_t ns)
{
    while (heap_least_key(&routing->unmatched) < ns)
        match(routing, heap_pop(&routing->unmatched).value);
}

/* The ids that a thread is announced with must be known by its first record. */
void routing_end_round(struct routing *routing, uint64_t until_ns)
{
    if (routing->streams->is_attached)
        match_before(routing, until_ns + 1);
}

/* Before the event is given to any stream. */
static void follow_cpus(struct routing *routing, const struct kernel_event *event)
{
    match_before(routing, event->time_ns);
    if (event->kind == KERNEL_RUN || event->kind == KERNEL_EXEC) {
        add_turn(routing, event, event->thread->tid);
    } else if (event->kind == KERNEL_SLEEP || event->kind == KERNEL_PREEMPT ||
               (event->kind == KERNEL_LOST && event->mode != MODE_FUNCTION)) {
        add_turn(routing, event, NO_THREAD);
    } else if (event->kind == KERNEL_EXIT) {
        struct stream *stream = map_get(&routing->foreign, event->thread->tid);

        add_turn(routing, event, NO_THREAD);
        if (stream) {
            stream->alive_ns = event->time_ns;
            stream->dead = true;
        }
    }
}

static char *interrupt_name(const struct routing *routing, uint32_t cpu)
{
    const struct task *task = modes_current(&routing->modes, cpu);
    const struct mode_frame *frame = task && task->frames.count ? array_last(&task->frames) : NULL;

    return frame && frame->mode >= MODE_IRQ && frame->mode <= MODE_HRTIMER
               ? kernel_function_name(frame->mode, frame->symbol)
               : copy_text("interrupt");
}

/* Before the modes have the event, so that the first wake-up of a sleep is the one that is kept. */
static void remember_waker(struct routing *routing, const struct kernel_event *event)
{
    const struct task *woken = map_get(&routing->modes.tasks, event->id);
    struct waker *waker;

    if (!woken || !task_is_asleep(woken) || !stream_of(routing, event->id))
        return;
    waker = allocate(1, sizeof *waker);
    *waker = event->flags & FLAG_INTERRUPT
                 ? (struct waker){interrupt_name(routing, event->cpu), 0}
                 : (struct waker){copy_text(event->thread->name), event->thread->tid};
    free_waker(map_put(&routing->wakers, event->id, waker));
}

static void mark_event(struct routing *routing, const struct kernel_event *event)
{
    AUTO_FREE char *kind = kernel_event_kind_text(event);
    AUTO_FREE char *name = format_text(KERNEL_MARK_PREFIX "%s", kind);

    start_mark(routing, event->kind == KERNEL_TRACEPOINT ? event->symbol->name : name);
    kernel_event_describe(event, &routing->note);
    send_mark(routing, event->thread->tid, event->time_ns);
}

/* The mark goes to the thread that had the CPU, after the calls that the loss has ended. */
static void lose(struct routing *routing, const struct kernel_event *event)
{
    const struct task *task = modes_current(&routing->modes, event->cpu);
    uint32_t tid = task ? task->thread.tid : 0;

    modes_add(&routing->modes, event);
    start_mark(routing, KERNEL_MARK_PREFIX "events-lost");
    send_mark(routing, tid, event->time_ns);
}

static void check_context(struct routing *routing, const struct kernel_event *sample)
{
    struct stream *stream = stream_of(routing, sample->thread->tid);

    if (stream && stream->tracker.context)
        context_note_stack_pointer(stream->tracker.context, sample->stack_pointer, sample->time_ns);
}

void routing_add(struct routing *routing, const struct kernel_event *event)
{
    bool is_mark =
        event->kind == KERNEL_TRACEPOINT || event->kind == KERNEL_BLOCK_QUEUE ||
        event->kind == KERNEL_BLOCK_ISSUE ||
        (routing->shows_tasks && (event->kind == KERNEL_FORK || event->kind == KERNEL_RENAME));

    follow_cpus(routing, event);
    if (event->kind == KERNEL_LOST) {
        lose(routing, event);
        return;
    }
    if (event->kind == KERNEL_WAKE)
        remember_waker(routing, event);
    if (event->kind == KERNEL_SAMPLE && event->stack_pointer)
        check_context(routing, event);
    modes_add(&routing->modes, event);
    if (is_mark && stream_of(routing, event->thread->tid))
        mark_event(routing, event);
}
