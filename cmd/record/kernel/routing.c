#include "cmd/record/kernel/routing.h"

#include "utils/analysis/system/mode_names.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/description.h"

struct waker {
    char *name;
    uint32_t tid; /* 0 for an interrupt */
};

static struct stream *stream_of(struct routing *routing, uint32_t tid)
{
    return map_get(&routing->foreign.streams, tid) ?: map_get(&routing->streams->by_tid, tid);
}

/* The thread's streams one by one, from `*next` at 0, and then null. */
static struct off_cpu *next_off_cpu(struct routing *routing, uint32_t tid, size_t *next)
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
    struct off_cpu *off_cpu;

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
    struct off_cpu *off_cpu;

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
    struct off_cpu *off_cpu;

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
    foreign_threads_deinit(&routing->foreign);
    array_free(&routing->superseded);
    array_free(&routing->note);
}

void routing_begin_round(struct routing *routing)
{
    foreign_threads_begin_round(&routing->foreign, routing->streams);
    routing->superseded.count = 0;
    array_for_each(stream, &routing->streams->all)
        if ((*stream)->superseded && (*stream)->origin.pid == (*stream)->origin.tid)
            array_add(&routing->superseded, *stream);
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

void routing_add(struct routing *routing, const struct kernel_event *event)
{
    bool is_mark =
        event->kind == KERNEL_TRACEPOINT || event->kind == KERNEL_BLOCK_QUEUE ||
        event->kind == KERNEL_BLOCK_ISSUE ||
        (routing->shows_tasks && (event->kind == KERNEL_FORK || event->kind == KERNEL_RENAME));

    foreign_threads_add(&routing->foreign, event);
    if (event->kind == KERNEL_LOST) {
        lose(routing, event);
        return;
    }
    if (event->kind == KERNEL_WAKE)
        remember_waker(routing, event);
    modes_add(&routing->modes, event);
    if (is_mark && stream_of(routing, event->thread->tid))
        mark_event(routing, event);
}
