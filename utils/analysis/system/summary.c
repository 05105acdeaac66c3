#include "utils/analysis/system/summary.h"

uint32_t trace_recorded(const struct trace *trace)
{
    static const char *const names[] = {"syscall", "fault",   "wakeup",     "irq",
                                        "softirq", "tasklet", "timer",      "workqueue",
                                        "block",   "sample",  "system-wide"};
    uint32_t recorded = 2 * HAS_KERNEL_SAMPLES - 1;

    array_for_each(run, &trace->runs) {
        const struct fact_entry *sampling = trace_fact(trace, run, EVENTS_TOPIC, "sample");

        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (!trace_fact(trace, run, EVENTS_TOPIC, names[i]))
                recorded &= ~(1U << i);
        if (!sampling || strstr(sampling->text, USER_CODE_ONLY))
            recorded &= ~HAS_KERNEL_SAMPLES;
    }
    return recorded;
}

static bool is_chosen(const struct system_summary *summary, const struct kernel_thread *thread)
{
    return filters_keep_thread(
        summary->request.filters,
        &(struct thread_entry){.pid = thread->pid, .tid = thread->tid, .name = thread->name});
}

static void on_leave(void *context, const struct task *task, const struct mode_frame *frame,
                     uint64_t end_ns)
{
    struct system_summary *summary = context;

    if (summary->request.kind == BY_IRQ)
        handlers_add_frame(&summary->handlers, frame, summary->window);
    else if (summary->request.kind == BY_SYSCALL && frame->mode == MODE_SYSCALL &&
             is_chosen(summary, &task->thread))
        system_calls_add(&summary->system_calls,
                         summary->request.per == PER_THREAD ? task->serial : 0, frame, end_ns,
                         summary->window);
}

static void on_retire(void *context, const struct task *task)
{
    struct system_summary *summary = context;
    static const struct task_totals nothing;
    bool was_there =
        memcmp(&task->totals, &nothing, sizeof nothing) != 0 || summary->request.kind == BY_SAMPLE;

    array_extend(&summary->threads, task->serial + 1);
    summary->threads.items[task->serial] = (struct thread_summary){
        task->thread, task->totals, was_there && is_chosen(summary, &task->thread)};
}

static void add_sample(struct system_summary *summary, const struct kernel_event *sample)
{
    const struct task *task = modes_current(&summary->modes, sample->cpu);
    enum grouping per = summary->request.per;

    if (is_chosen(summary, sample->thread))
        samples_add(&summary->samples,
                    per == PER_CPU              ? sample->cpu
                    : per == PER_THREAD && task ? task->serial
                                                : 0,
                    summary->reader.run, sample);
}

void modes_expect_run(struct modes *modes, const struct trace *trace, uint32_t run)
{
    modes->has_system_calls = trace_fact(trace, &trace->runs.items[run], EVENTS_TOPIC, "syscall");
    modes->is_system_wide = trace_fact(trace, &trace->runs.items[run], EVENTS_TOPIC, "system-wide");
}

static void start_run(struct system_summary *summary)
{
    const struct trace *trace = summary->reader.trace;
    const struct run *run = &trace->runs.items[summary->reader.run];
    const struct fact_entry *cpus = trace_fact(trace, run, EVENTS_TOPIC, "system-wide");

    modes_expect_run(&summary->modes, trace, summary->reader.run);
    summary->window = trace_window(trace, run);
    summary->modes.window = &summary->window;
    if (cpus)
        summary->watched_cpus = MAX(summary->watched_cpus, MIN(cpus->number, MOST_CPUS));
}

static void add_event(struct system_summary *summary, const struct kernel_event *event)
{
    if (event->kind == KERNEL_START)
        start_run(summary);
    summary->events += event->kind < KERNEL_EVENT_KINDS;
    modes_add(&summary->modes, event);
    if (summary->request.kind == BY_IRQ)
        handlers_add_event(&summary->handlers, event, summary->window);
    else if (summary->request.kind == BY_BLOCK)
        devices_add(&summary->devices, event, summary->window);
    else if (summary->request.kind == BY_SAMPLE && event->kind == KERNEL_SAMPLE)
        add_sample(summary, event);
}

void system_summary_init(struct system_summary *summary, const struct trace *trace,
                         struct summary_request request)
{
    struct kernel_event event;

    *summary = (struct system_summary){.request = request,
                                       .recorded = trace_recorded(trace),
                                       .modes.listener = {summary, NULL, on_leave, on_retire}};
    array_add(&summary->threads, {.thread.name = "idle"});
    kernel_reader_init(&summary->reader, trace);
    /* What went on in a range may have begun long before it, and may only show after it. */
    summary->reader.ignores_range = request.kind != BY_SAMPLE;
    samples_init(&summary->samples, trace, &summary->reader.symbols);
    if (request.kind == BY_SAMPLE && request.per == PER_TRACE)
        samples_group(&summary->samples, 0);
    while (kernel_reader_next(&summary->reader, &event))
        add_event(summary, &event);
}

void system_summary_deinit(struct system_summary *summary)
{
    samples_deinit(&summary->samples);
    devices_deinit(&summary->devices);
    handlers_deinit(&summary->handlers);
    system_calls_deinit(&summary->system_calls);
    array_free(&summary->threads);
    modes_deinit(&summary->modes);
    kernel_reader_deinit(&summary->reader);
}
