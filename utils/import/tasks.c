#include "utils/import/tasks.h"

struct imported_task *task_of(struct tasks *tasks, uint32_t tid)
{
    return map_intern(&tasks->by_tid, tid, sizeof(struct imported_task));
}

const char *task_name_at(const struct imported_task *task, uint64_t time_ns)
{
    size_t before = array_count_up_to(&task->names, time_ns, time_ns);

    return task->names.count ? task->names.items[before ? before - 1 : 0].text : "";
}

bool task_take_off_cpu(struct imported_task *task, uint64_t from_ns, uint64_t until_ns,
                       struct off_cpu_stretch *stretch)
{
    while (task_next_off_cpu_ns(task) < until_ns) {
        *stretch = task->stretches.items[task->taken++];
        stretch->start_ns = MAX(stretch->start_ns, from_ns);
        stretch->end_ns = MIN(stretch->end_ns, until_ns);
        if (stretch->start_ns < stretch->end_ns)
            return true;
    }
    return false;
}

static void note_switch(struct imported_task *task, const struct perf_record *record)
{
    /* After two departures in a row, there is no telling how long the first one lasted. */
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        task->current.start_ns = record->time_ns;
        task->current.kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? FUNCTION_PREEMPTED
                                                                                : FUNCTION_ASLEEP;
    } else if (task->current.start_ns) {
        task->current.end_ns = record->time_ns;
        array_add(&task->stretches, task->current);
        task->current.start_ns = 0;
    }
}

static void note_fork_or_exit(struct tasks *tasks, const struct perf_record *record)
{
    struct cursor body = record->body;
    uint32_t pid = cursor_fixed(&body, 4), parent_pid = cursor_fixed(&body, 4);
    struct imported_task *task = task_of(tasks, cursor_fixed(&body, 4));
    const char *name = task_name_at(task_of(tasks, cursor_fixed(&body, 4)), record->time_ns);

    task->pid = pid;
    task->current.start_ns = 0;
    if (record->type == PERF_RECORD_EXIT) {
        task->exit_ns = cursor_word(&body);
        return;
    }
    task->parent_pid = pid == parent_pid ? 0 : parent_pid;
    if (*name)
        array_add(&task->names, {record->time_ns, copy_text(name)});
}

void tasks_note(struct tasks *tasks, const struct perf_record *record)
{
    struct cursor body = record->body;

    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        tasks->has_switches = true;
        /* Every CPU has an idle thread with the id 0. */
        if (record->tid)
            note_switch(task_of(tasks, record->tid), record);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        note_fork_or_exit(tasks, record);
    } else if (record->type == PERF_RECORD_COMM) {
        uint32_t pid = cursor_fixed(&body, 4);
        struct imported_task *task = task_of(tasks, cursor_fixed(&body, 4));

        task->pid = pid;
        array_add(&task->names, {record->time_ns, cursor_text(body)});
    } else if (record->type == PERF_RECORD_LOST) {
        tasks->has_losses = true;
    }
}

void tasks_deinit(struct tasks *tasks)
{
    for (struct imported_task *task; (task = map_pop(&tasks->by_tid)); free(task)) {
        array_for_each(name, &task->names)
            free(name->text);
        array_free(&task->names);
        array_free(&task->stretches);
    }
}
