/*
 * What only a trace's kernel events tell: who had each CPU, and the kernel's work in the threads
 * that have no calls. In the others, that work is among the calls already.
 */
#include "cmd/view/export/slices.h"
#include "cmd/view/text/call_words.h"
#include "utils/analysis/system/mode_names.h"
#include "utils/analysis/system/summary.h"
#include "utils/trace/kernel/description.h"
#include "utils/trace/kernel/reader.h"

struct other_thread {
    struct slice_thread thread;
    uint64_t now_ns;
};

struct kernel_slicer {
    const struct trace *trace;
    const struct slice_writer *writer;
    void *self;
    bool is_filtered; /* then only the threads that are left are shown */
    uint32_t run;
    uint64_t shift_ns;
    struct modes modes;
    struct map traced; /* the run's threads, by tid */
    struct map others; /* by the address of their tasks */
    uint32_t next_index;
    struct map names;
    uint32_t next_name;
    ARRAY(struct kernel_thread) on_cpu; /* as written so far */
    bytes_t values;
};

static bool is_shown(struct kernel_slicer *slicer, uint64_t tid)
{
    const struct trace_thread *traced = map_get(&slicer->traced, tid);

    return traced ? !traced->is_hidden : !slicer->is_filtered;
}

/* Null for a task that gets no slices here. */
static struct other_thread *thread_of(struct kernel_slicer *slicer, const struct task *task,
                                      uint64_t time_ns)
{
    struct other_thread *other = map_get(&slicer->others, (uintptr_t)task);

    if (slicer->is_filtered || map_get(&slicer->traced, task->thread.tid))
        return NULL;
    if (!other) {
        AUTO_FREE char *name = task->thread.tid ? copy_text(task->thread.name)
                                                : format_text("CPU %u, while idle", task->cpu);

        map_put(&slicer->others, (uintptr_t)task, other = allocate(1, sizeof *other));
        other->thread = (struct slice_thread){slicer->next_index++,
                                              slicer->run,
                                              task->thread.pid,
                                              task->thread.tid,
                                              name,
                                              .idle_cpu = task->cpu,
                                              .is_idle = !task->thread.tid};
        slicer->writer->start_thread(slicer->self, &other->thread, time_ns + slicer->shift_ns);
        other->thread.name = NULL;
    }
    other->now_ns = MAX(other->now_ns, time_ns + slicer->shift_ns);
    return other;
}

static const struct slice_name *name_of(struct kernel_slicer *slicer,
                                        const struct mode_frame *frame)
{
    enum function_kind kind = frame_function_kind(frame);
    uint64_t symbol = frame->symbol ? frame->symbol->index + UINT64_C(1) : 0;
    uint64_t key = (symbol * (MODE_PREEMPTED + 1) + frame->mode) * FUNCTION_KINDS + kind;
    struct slice_name *name = map_intern(&slicer->names, key, sizeof *name);

    if (!name->text) {
        AUTO_FREE char *text = kernel_function_name(frame->mode, frame->symbol);

        *name = (struct slice_name){slicer->next_name++, printable_text(text), kind_term(kind)};
    }
    return name;
}

static bool is_left_out(const struct kernel_slicer *slicer, const struct mode_frame *frame)
{
    return frame->mode >= MODE_ASLEEP && slicer->trace->timing.hide_off_cpu;
}

static struct cursor take_values(struct kernel_slicer *slicer)
{
    struct cursor values = cursor_over(slicer->values.items, slicer->values.count);

    slicer->values.count = 0;
    return values;
}

static void enter(void *context, const struct task *task, const struct mode_frame *frame)
{
    struct kernel_slicer *slicer = context;
    struct other_thread *other =
        is_left_out(slicer, frame) ? NULL : thread_of(slicer, task, frame->start_ns);

    if (other)
        slicer->writer->begin(slicer->self, &other->thread, other->now_ns, name_of(slicer, frame),
                              (struct cursor){0});
}

static void leave(void *context, const struct task *task, const struct mode_frame *frame,
                  uint64_t end_ns)
{
    struct kernel_slicer *slicer = context;
    struct other_thread *other =
        is_left_out(slicer, frame) ? NULL : thread_of(slicer, task, end_ns);

    if (!other)
        return;
    if (!frame_is_exact(frame))
        put_text_field(&slicer->values, "ftr:end", end_words[CALL_UNFINISHED].term);
    else if (frame->mode == MODE_SYSCALL && !(frame->flags & FLAG_NO_RESULT))
        field_put(&slicer->values, (struct field){"result", system_call_result(frame->result).text,
                                                  0, true, frame->result});
    slicer->writer->end(slicer->self, &other->thread, other->now_ns, take_values(slicer));
}

static void end_other(struct kernel_slicer *slicer, struct other_thread *other)
{
    if (other)
        slicer->writer->end_thread(slicer->self, &other->thread);
    free(other);
}

static void retire(void *context, const struct task *task)
{
    struct kernel_slicer *slicer = context;

    end_other(slicer, map_remove(&slicer->others, (uintptr_t)task));
}

static void put_tracepoint(struct kernel_slicer *slicer, const struct kernel_event *event)
{
    const struct task *task = modes_current(&slicer->modes, event->cpu);
    struct other_thread *other =
        task && event->symbol ? thread_of(slicer, task, event->time_ns) : NULL;

    if (other)
        slicer->writer->instant(slicer->self, &other->thread, other->now_ns, event->symbol->name,
                                event->fields);
}

/* A CPU is idle, as far as a viewer knows, whenever no thread that is shown has it. */
static void follow_cpu(struct kernel_slicer *slicer, uint32_t cpu, const struct kernel_event *event)
{
    const struct task *task =
        event->kind == KERNEL_STOP ? NULL : modes_current(&slicer->modes, cpu);
    struct kernel_thread next =
        task && is_shown(slicer, task->thread.tid) ? task->thread : (struct kernel_thread){0};
    struct kernel_thread *last;

    array_extend(&slicer->on_cpu, (size_t)cpu + 1);
    last = &slicer->on_cpu.items[cpu];
    if (last->tid != next.tid)
        slicer->writer->switch_cpu(slicer->self, cpu, event->time_ns + slicer->shift_ns, last,
                                   event->kind, &next);
    *last = next;
}

static void put_scheduling(struct kernel_slicer *slicer, const struct kernel_event *event)
{
    /* A thread can turn up on one CPU without having been seen to leave another. */
    for (uint32_t cpu = 0; cpu < slicer->on_cpu.count; cpu++)
        if (cpu != event->cpu &&
            (!event->thread || slicer->on_cpu.items[cpu].tid == event->thread->tid))
            follow_cpu(slicer, cpu, event);
    follow_cpu(slicer, event->cpu, event);
    if (event->kind == KERNEL_WAKE && is_shown(slicer, event->id))
        slicer->writer->wake(slicer->self, event, event->time_ns + slicer->shift_ns);
}

static void end_run(struct kernel_slicer *slicer)
{
    modes_deinit(&slicer->modes);
    for (struct other_thread *other; (other = map_pop(&slicer->others));)
        end_other(slicer, other);
    map_clear(&slicer->traced, NULL);
}

static void start_run(struct kernel_slicer *slicer, uint32_t index, uint64_t shift_ns)
{
    const struct run *run = &slicer->trace->runs.items[index];

    slicer->run = index;
    slicer->shift_ns = shift_ns;
    slicer->modes = (struct modes){{slicer, enter, leave, retire}, .forgets_exited = true};
    modes_expect_run(&slicer->modes, slicer->trace, index);
    for (uint32_t i = 0; i < run->threads.count; i++) {
        struct trace_thread *thread = &slicer->trace->threads.items[run->threads.first + i];

        if (!thread->is_hidden || !map_get(&slicer->traced, thread->entry.tid))
            map_put(&slicer->traced, thread->entry.tid, thread);
    }
}

void write_kernel_slices(const struct export_job *job, const struct slice_writer *writer,
                         void *self, const uint64_t *shifts_ns)
{
    const struct trace *trace = job->trace;
    struct kernel_slicer slicer = {trace,
                                   writer,
                                   self,
                                   trace->filter,
                                   .run = EVERY_RUN,
                                   .next_index = trace->threads.count,
                                   .next_name = trace->functions.count + 1};
    struct kernel_reader reader;
    struct kernel_event event;

    kernel_reader_init(&reader, trace);
    while (!ferror(job->file) && kernel_reader_next(&reader, &event)) {
        if (reader.run != slicer.run) {
            end_run(&slicer);
            start_run(&slicer, reader.run, shifts_ns[reader.run]);
        }
        modes_add(&slicer.modes, &event);
        if (event.kind == KERNEL_TRACEPOINT)
            put_tracepoint(&slicer, &event);
        if (writer->switch_cpu && !trace->timing.hide_off_cpu)
            put_scheduling(&slicer, &event);
    }
    end_run(&slicer);
    kernel_reader_deinit(&reader);
    for (struct slice_name *name; (name = map_pop(&slicer.names)); free(name))
        free((char *)name->text);
    array_free(&slicer.on_cpu);
    array_free(&slicer.values);
}
