/* What perf records say of each thread: its names, its parent, its time off the CPU, its end. */
#ifndef FTR_UTILS_IMPORT_TASKS_H
#define FTR_UTILS_IMPORT_TASKS_H

#include "utils/base/map.h"
#include "utils/import/perf_record.h"
#include "utils/trace/write/writer.h"

struct task_name {
    uint64_t time_ns;
    char *text;
};

struct off_cpu_stretch {
    uint64_t start_ns;
    uint64_t end_ns;
    enum function_kind kind;
};

struct imported_task {
    uint32_t pid;        /* 0 if unknown */
    uint32_t parent_pid; /* of a forked process, else 0 */
    uint64_t exit_ns;    /* 0 if unknown */
    ARRAY(struct task_name) names;
    ARRAY(struct off_cpu_stretch) stretches;
    size_t taken;
    struct off_cpu_stretch current; /* starts at 0 while it is on a CPU */
};

/* All zero is an empty one. */
struct tasks {
    struct map by_tid;
    bool has_switches;
    bool has_losses;
};

/* Give it the records in the order of time. It ignores other types. */
void tasks_note(struct tasks *tasks, const struct perf_record *record);
void tasks_deinit(struct tasks *tasks);
/* Writes the same records as kernel events, once `tasks` has had them all. */
void write_scheduling(struct trace_writer *writer, const perf_records_t *records,
                      struct tasks *tasks, uint64_t end_ns);

NEVER_NULL struct imported_task *task_of(struct tasks *tasks, uint32_t tid);
/* Empty if unknown. */
const char *task_name_at(const struct imported_task *task, uint64_t time_ns);

/* Stretches off the CPU are taken in order, each once. This is when the next one starts. */
static inline uint64_t task_next_off_cpu_ns(const struct imported_task *task)
{
    return task->taken < task->stretches.count ? task->stretches.items[task->taken].start_ns
                                               : UINT64_MAX;
}

/* The next one that overlaps this stretch, cut to fit it. */
bool task_take_off_cpu(struct imported_task *task, uint64_t from_ns, uint64_t until_ns,
                       struct off_cpu_stretch *stretch);

#endif
