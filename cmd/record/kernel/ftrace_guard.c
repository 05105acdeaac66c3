#include "cmd/record/kernel/ftrace_guard.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tracefs.h>
#include <unistd.h>

/* A killed recorder's pipes may close a little after the one to the guardian. */
enum { BUSY_RETRIES = 500, BUSY_PAUSE_US = 10000 };

/* In the order of restoring. */
static const struct setting {
    const char *file;
    const char *unused; /* how it starts when no one is tracing; null if any value may be kept */
    bool is_list;
} settings[] = {
    {"current_tracer", "nop", false},
    {"set_ftrace_pid", "no pid", true},
    {"set_ftrace_filter", "#", true},
    {"set_graph_function", "#", true},
    {"set_graph_notrace", "#", true},
    {"max_graph_depth", NULL, false},
    {"options/function-fork", NULL, false},
    {"options/funcgraph-irqs", NULL, false},
    {"trace_clock", NULL, false},
    {"buffer_size_kb", NULL, false},
    {"tracing_on", NULL, false},
};

/* Not changed, but each would show another user, or hide functions. */
static const struct setting signs[] = {
    {"events/enable", "0", false},
    {"set_ftrace_notrace_pid", "no pid", true},
    {"tracing_thresh", "0", false},
};

static char *read_setting(const struct tracing_folder *folder, const char *file)
{
    char *text = tracefs_instance_file_read(folder->top, file, NULL);

    return text ? text : copy_text("");
}

/* What to write, to get "local [mono] boot" or "7 (expanded: 1408)" back. */
static char *value_to_restore(const struct tracing_folder *folder, const struct setting *setting)
{
    AUTO_FREE char *text = setting->is_list ? copy_text("") : read_setting(folder, setting->file);
    const char *chosen = strpbrk(text, "[:");

    chosen = chosen ? chosen + 1 + (chosen[1] == ' ') : text;
    return copy_prefix(chosen, strcspn(chosen, "])\n"));
}

static bool is_unused(const struct tracing_folder *folder, const struct setting *setting,
                      struct error *error)
{
    AUTO_FREE char *text = read_setting(folder, setting->file);

    return !setting->unused || !*text || starts_with(text, setting->unused) ||
           fail(error, "ftrace is in use (its %s is '%.*s'), and ftr leaves it alone",
                setting->file, (int)MIN(strcspn(text, "\n"), 80), text);
}

static bool check_unused(const struct tracing_folder *folder, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!is_unused(folder, &settings[i], error))
            return false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (!is_unused(folder, &signs[i], error))
            return false;
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        AUTO_FREE char *file = format_text("per_cpu/cpu%d/stats", cpu);
        AUTO_FREE char *text = read_setting(folder, file);

        if (starts_with(text, "entries:") && !starts_with(text, "entries: 0\n"))
            return fail(error, "ftrace is in use (its buffer holds a trace), and ftr leaves it "
                               "alone; to drop that trace, empty the file 'trace' in tracefs");
    }
    return true;
}

bool ftrace_set(const struct tracing_folder *folder, const char *file, const char *value,
                struct error *error)
{
    int descriptor = tracefs_instance_file_open(folder->top, file, O_WRONLY | O_TRUNC | O_CLOEXEC);
    int failure = descriptor < 0 ? errno : 0;

    /* A list takes one word with each write. */
    for (ssize_t written; !failure && *value; value += MAX(written, 0))
        if ((written = write(descriptor, value, strlen(value))) <= 0)
            failure = written ? errno : EIO;
    if (descriptor >= 0)
        close(descriptor);
    if (failure)
        error_set(error, "cannot set ftrace's %s: %s", file, strerror(failure));
    errno = failure;
    return !failure;
}

static bool restore(const struct tracing_folder *folder, char *const *values)
{
    struct error error;
    bool is_restored = ftrace_set(folder, "tracing_on", "0", &error);

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        int retries = 0;

        /* X stands for sizes that differ by CPU, which are left as they are. */
        if (same_text(values[i], "X") || (!*values[i] && !settings[i].is_list))
            continue;
        while (!ftrace_set(folder, settings[i].file, values[i], &error) && errno == EBUSY &&
               retries++ < BUSY_RETRIES)
            usleep(BUSY_PAUSE_US);
        is_restored &= !errno;
    }
    return is_restored;
}

static _Noreturn void run_guardian(const struct tracing_folder *folder, char *const *values,
                                   int pipe_end, int lock)
{
    int last = MAX(MAX(pipe_end, lock), folder->mount);
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "tracer-guardian");
    for (int descriptor = 0; descriptor < last; descriptor++)
        if (descriptor != pipe_end && descriptor != lock && descriptor != folder->mount)
            close(descriptor);
    close_range(last + 1, ~0U, 0);
    while (read(pipe_end, &(char){0}, 1) > 0)
        continue;
    _exit(!restore(folder, values));
}

static bool start_guardian(struct ftrace_guard *guard, const struct tracing_folder *folder,
                           int lock, struct error *error)
{
    texts_t values = {0};
    int ends[2];

    if (pipe2(ends, O_CLOEXEC))
        return fail(error, "cannot make a pipe: %m");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        array_add(&values, value_to_restore(folder, &settings[i]));
    *guard = (struct ftrace_guard){fork(), ends[1]};
    if (guard->guardian == 0)
        run_guardian(folder, values.items, ends[0], lock);
    if (guard->guardian < 0) {
        error_set(error, "cannot start a process: %m");
        close(ends[1]);
        guard->guardian = 0;
    }
    close(ends[0]);
    texts_free(&values);
    return guard->guardian;
}

bool ftrace_guard_start(struct ftrace_guard *guard, const struct tracing_folder *folder,
                        struct error *error)
{
    int lock = tracefs_instance_file_open(folder->top, "current_tracer", O_RDWR | O_CLOEXEC);
    bool is_taken;

    if (lock < 0)
        return fail(error, "cannot open ftrace's current_tracer (%m): it needs root, and a kernel "
                           "that is not locked down");
    if (flock(lock, LOCK_EX | LOCK_NB))
        is_taken = fail(error, "ftrace is in use by another ftr");
    else
        is_taken = check_unused(folder, error) && start_guardian(guard, folder, lock, error);
    close(lock);
    return is_taken;
}

bool ftrace_guard_end(struct ftrace_guard *guard)
{
    int status = 0;

    if (!guard->guardian)
        return true;
    close(guard->pipe_end);
    if (waitpid(guard->guardian, &status, 0) < 0)
        status = -1;
    guard->guardian = 0;
    return status == 0;
}
