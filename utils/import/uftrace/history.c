#include "utils/import/uftrace/history.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "utils/base/units.h"

/* A position-independent program is never mapped this low. */
#define FIXED_ADDRESSES_END (UINT64_C(1) << 32)

struct task_line {
    uint64_t time_ns;
    size_t number;
    char *text;
};

static int compare_lines(const void *left, const void *right)
{
    const struct task_line *a = left, *b = right;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->number, b->number);
}

/* Paths come last in a line, so nothing in one is taken for a key. */
static const char *value_after(const char *line, const char *key)
{
    const char *found = strstr(line, key);

    return found ? found + strlen(key) : "";
}

static uint32_t id_after(const char *line, const char *key)
{
    return strtoul(value_after(line, key), NULL, 10);
}

static char *path_after(const char *line, const char *key)
{
    const char *start = value_after(line, key), *end = strrchr(start, '"');

    return copy_prefix(start, end ? (size_t)(end - start) : SIZE_MAX);
}

static uint64_t time_of(const char *line)
{
    char *rest;
    uint64_t seconds = strtoull(value_after(line, " timestamp="), &rest, 10);
    uint64_t time_ns = seconds * NS_PER_S + (*rest == '.' ? strtoull(rest + 1, NULL, 10) : 0);

    return MIN(time_ns, MAX_TIME_NS - 1);
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH build-id:ID", one for each module. */
static void read_mapping(struct space *space, struct uftrace_modules *modules, char *line,
                         const char *program)
{
    struct space_mapping mapping = {.time_ns = space->start_ns};
    char *build_id = strstr(line, " build-id:");
    struct uftrace_module *module;
    int path = 0;

    if (build_id)
        *build_id = '\0';
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*s %*s %*s %n", &mapping.start, &mapping.end,
               &path) != 2 ||
        !path || !line[path])
        return;
    mapping.file = module =
        uftrace_module_of(modules, line + path, build_id ? build_id + strlen(" build-id:") : "");
    if (same_text(module->entry.path, program)) {
        module->entry.is_program = true;
        module->entry.base = mapping.start < FIXED_ADDRESSES_END ? mapping.start : 0;
    }
    array_add(&space->mappings, mapping);
}

static void read_session(struct space *space, struct uftrace_modules *modules, const char *line)
{
    const char *id = value_after(line, " sid=");
    AUTO_FREE char *name = format_text("sid-%.*s.map", (int)strspn(id, "0123456789abcdef"), id);
    AUTO_FREE char *program = path_after(line, " exename=\"");
    AUTO_CLOSE struct foreign_file file = {0};
    struct error error;
    struct cursor text;

    if (!foreign_open_in(&file, modules->folder, name, &error))
        import_warn(modules->import, "%s", error.text);
    text = foreign_bytes(&file);
    for (char *entry; (entry = cursor_line(&text)); free(entry))
        read_mapping(space, modules, entry, program);
}

static void read_library(struct uftrace_history *history, struct uftrace_modules *modules,
                         const struct task_line *line)
{
    AUTO_FREE char *path = path_after(line->text, " libname=\"");
    struct uftrace_module *module = uftrace_module_of(modules, path, "");
    uint64_t start = strtoull(value_after(line->text, " base="), NULL, 16);
    uint32_t tid = id_after(line->text, " tid="), pid = task_of(&history->tasks, tid)->pid;
    struct space *space = space_at(&history->spaces, pid ? pid : tid, line->time_ns);

    array_add(&space->mappings,
              {start, start + uftrace_module_extent(modules, module), 0, line->time_ns, module});
}

static void list_thread(struct uftrace_history *history, uint32_t tid, uint32_t pid)
{
    task_of(&history->tasks, tid)->pid = pid;
    array_add(&history->tids, tid);
}

static void take_line(struct uftrace_history *history, struct uftrace_modules *modules,
                      const struct task_line *line)
{
    uint32_t pid = id_after(line->text, " pid=");

    if (starts_with(line->text, "SESS ")) {
        read_session(spaces_exec(&history->spaces, pid, line->time_ns), modules, line->text);
    } else if (starts_with(line->text, "TASK ")) {
        list_thread(history, id_after(line->text, " tid="), pid);
    } else if (starts_with(line->text, "FORK ")) {
        spaces_fork(&history->spaces, pid, id_after(line->text, " ppid="), line->time_ns);
        list_thread(history, pid, pid);
    } else if (starts_with(line->text, "DLOP ")) {
        read_library(history, modules, line);
    } else if (*line->text) {
        import_warn(modules->import, "%s/task.txt has '%.4s' lines, which ftr does not read",
                    modules->folder, line->text);
    }
}

static void read_task_lines(struct uftrace_history *history, struct uftrace_modules *modules,
                            struct cursor text)
{
    ARRAY(struct task_line) lines = {0};

    for (char *line; (line = cursor_line(&text));)
        array_add(&lines, {time_of(line), lines.count, line});
    array_sort(&lines, compare_lines);
    array_for_each(line, &lines) {
        if (!history->start_ns)
            history->start_ns = line->time_ns;
        take_line(history, modules, line);
        free(line->text);
    }
    array_free(&lines);
}

static void read_perf_file(struct uftrace_history *history, struct uftrace_modules *modules,
                           const char *name)
{
    struct foreign_file *file = array_push(&history->perf_files);
    uint32_t cpu = id_after(name, "perf-cpu");
    struct perf_record record;
    struct cursor bytes;
    struct error error;

    if (!foreign_open_in(file, modules->folder, name, &error)) {
        import_warn(modules->import, "%s", error.text);
        history->is_damaged = true;
    }
    for (bytes = foreign_bytes(file); perf_record_read(&bytes, &record);) {
        perf_record_identify(&record, PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
        record.cpu = cpu;
        array_add(&history->perf_records, record);
    }
    if (bytes.failed) {
        import_warn(modules->import,
                    "%s/%s is damaged or cut short: some time off the CPU is not shown",
                    modules->folder, name);
        history->is_damaged = true;
    }
}

static void read_scheduler_events(struct uftrace_history *history, struct uftrace_modules *modules)
{
    array_for_each(name, modules->file_names)
        if (fnmatch("perf-cpu*.dat", *name, 0) == 0)
            read_perf_file(history, modules, *name);
    perf_records_sort(&history->perf_records);
    array_for_each(record, &history->perf_records)
        tasks_note(&history->tasks, record);
}

bool uftrace_history_read(struct uftrace_history *history, struct uftrace_modules *modules,
                          struct error *error)
{
    AUTO_CLOSE struct foreign_file file = {0};

    if (!foreign_open_in(&file, modules->folder, "task.txt", error))
        return false;
    read_scheduler_events(history, modules);
    read_task_lines(history, modules, foreign_bytes(&file));
    return history->start_ns ||
           fail(error, "%s/task.txt names no process: uftrace recorded nothing", modules->folder);
}

void uftrace_history_deinit(struct uftrace_history *history)
{
    spaces_deinit(&history->spaces);
    tasks_deinit(&history->tasks);
    array_free(&history->tids);
    array_free(&history->perf_records);
    array_for_each(file, &history->perf_files)
        foreign_close(file);
    array_free(&history->perf_files);
}
