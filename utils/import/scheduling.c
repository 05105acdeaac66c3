/* Writes perf's records of switches and tasks as kernel events, as a recording has by default. */
#include "utils/import/tasks.h"
#include "utils/trace/kernel/writer.h"

struct scheduling {
    struct kernel_writer out;
    struct tasks *tasks;
    struct map threads;
};

static struct kernel_thread *thread_at(struct scheduling *scheduling, uint32_t pid, uint32_t tid,
                                       uint64_t time_ns)
{
    struct kernel_thread *thread = map_intern(&scheduling->threads, tid, sizeof *thread);
    const char *name = task_name_at(task_of(scheduling->tasks, tid), time_ns);

    if (thread->pid != pid || strncmp(thread->name, name, TASK_NAME_SIZE - 1) != 0) {
        *thread = (struct kernel_thread){.pid = pid, .tid = tid};
        kernel_thread_rename(thread, name, TASK_NAME_SIZE);
    }
    return thread;
}

/* False for a record that is no event. */
static bool decode(struct scheduling *scheduling, const struct perf_record *record,
                   struct kernel_event *event)
{
    struct cursor body = record->body;
    uint32_t pid = record->pid, tid = record->tid;

    *event = (struct kernel_event){.time_ns = record->time_ns, .cpu = record->cpu};
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        event->kind = kernel_switch_kind(record->misc);
        break;
    case PERF_RECORD_FORK:
        event->kind = KERNEL_FORK;
        event->value = cursor_fixed(&body, 4);
        cursor_skip(&body, 4); /* the parent's pid */
        event->id = cursor_fixed(&body, 4);
        break;
    case PERF_RECORD_EXIT:
        event->kind = KERNEL_EXIT;
        break;
    case PERF_RECORD_COMM:
        event->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? KERNEL_EXEC : KERNEL_RENAME;
        pid = cursor_fixed(&body, 4);
        tid = cursor_fixed(&body, 4);
        break;
    default:
        return false;
    }
    /* A thread that has been reaped has no id. */
    if (pid == UINT32_MAX || tid == UINT32_MAX)
        return false;
    event->thread = thread_at(scheduling, pid, tid, record->time_ns);
    return true;
}

void write_scheduling(struct trace_writer *writer, const perf_records_t *records,
                      struct tasks *tasks, uint64_t end_ns)
{
    struct scheduling scheduling = {.tasks = tasks};
    struct kernel_event event;

    kernel_writer_init(&scheduling.out, writer, writer->start_ns);
    array_for_each(record, records)
        if (record->time_ns >= writer->start_ns && record->time_ns <= end_ns &&
            record->cpu < MOST_CPUS && decode(&scheduling, record, &event))
            kernel_writer_add(&scheduling.out, &event);
    kernel_writer_finish(&scheduling.out, end_ns);
    kernel_writer_deinit(&scheduling.out);
    map_clear(&scheduling.threads, free);
}
