#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "utils/base/units.h"
#include "utils/import/uftrace.h"
#include "utils/import/uftrace/records.h"

/* A record later than this after the end of the recording is taken for damage. */
#define SLACK_NS (3600 * NS_PER_S)

static bool has_file(const char *folder, const char *name)
{
    AUTO_FREE char *path = format_text("%s/%s", folder, name);

    return access(path, F_OK) == 0;
}

bool is_uftrace_folder(const char *path)
{
    return *path && (has_file(path, "task.txt") ||
                     (has_file(path, "info") && has_file(path, "default.opts")));
}

static bool list_files(const char *folder, texts_t *names, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);

    if (count < 0)
        return fail(error, "cannot read %s: %m", folder);
    for (int i = 0; i < count; i++) {
        array_add(names, copy_text(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool is_thread_file(const char *name, uint32_t *tid)
{
    size_t digits = strspn(name, "0123456789");

    *tid = strtoul(name, NULL, 10);
    return digits && same_text(name + digits, ".dat");
}

static void warn_of_unread_parts(const struct uftrace_recording *recording)
{
    const char *folder = recording->modules.folder;
    uint64_t features = recording->info.features;
    uint32_t tid;

    if (features & FEATURE_KERNEL)
        import_warn(recording->import, "%s has kernel functions, which ftr does not read", folder);
    if (features & FEATURE_ESTIMATED_RETURNS)
        import_warn(recording->import,
                    "%s was recorded with --estimate-return: its times are uftrace's guesses",
                    folder);
    if (features & ~(uint64_t)KNOWN_FEATURES)
        import_warn(recording->import, "%s has features that ftr does not know (%#" PRIx64 ")",
                    folder, features & ~(uint64_t)KNOWN_FEATURES);
    array_for_each(name, recording->modules.file_names)
        if (!fnmatch("*.dat", *name, 0) && !is_thread_file(*name, &tid) &&
            !starts_with(*name, "perf-cpu") &&
            !(features & FEATURE_KERNEL && starts_with(*name, "kernel-cpu")))
            import_warn(recording->import, "ftr does not read %s/%s", folder, *name);
}

static uint64_t elapsed_ns(const struct uftrace_info *info)
{
    double seconds = strtod(uftrace_info_value(info, "elapsed_time:"), NULL);

    return seconds > 0 && seconds < 1e9 ? seconds * NS_PER_S : 0;
}

/* Older releases give only the time at the end, in a time zone that they do not name. */
static uint64_t start_date_ns(const struct uftrace_info *info, uint64_t start_ns)
{
    const char *offset = uftrace_info_value(info, "utc_offset:");
    struct tm date = {.tm_isdst = -1};

    if (*offset)
        return strtoull(offset, NULL, 10) * NS_PER_S + start_ns;
    if (!strptime(uftrace_info_value(info, "record_date:"), "%a %b %d %T %Y", &date))
        return 0;
    return mktime(&date) * NS_PER_S - elapsed_ns(info);
}

static void begin_run(struct uftrace_recording *recording)
{
    const struct uftrace_info *info = &recording->info;
    const char *version = uftrace_info_value(info, "uftrace_version:");
    const char *build = strstr(version, "( ") ? strstr(version, "( ") + 2 : "";
    AUTO_FREE char *recorder = format_text("uftrace %.*s", (int)strcspn(version, " "), version);
    AUTO_FREE char *architecture = copy_prefix(build, strcspn(build, " "));
    uint64_t start_ns = recording->history.start_ns;

    import_begin(
        recording->import,
        &(struct run_start){.start_ns = start_ns,
                            .date_ns = start_date_ns(info, start_ns),
                            .recorder = recorder,
                            .command = uftrace_info_value(info, "cmdline:"),
                            .host = uftrace_info_value(info, "osinfo:hostname="),
                            .kernel = uftrace_info_value(info, "osinfo:kernel="),
                            .architecture = architecture,
                            .cpus = strtoul(uftrace_info_value(info, "cpuinfo:nr_cpus="), NULL, 10),
                            .clock = "clock_gettime",
                            .has_switches = recording->history.tasks.has_switches});
    recording->last_ns = start_ns;
    recording->latest_ns = MAX_TIME_NS - 1;
    if (elapsed_ns(info))
        recording->latest_ns = MIN(recording->latest_ns, start_ns + elapsed_ns(info) + SLACK_NS);
}

static bool end_run(struct uftrace_recording *recording, struct error *error)
{
    const char *text = uftrace_info_value(&recording->info, "exit_status:");
    int status = strtol(text, NULL, 10);
    struct run_end end = {.end_ns = recording->last_ns};

    if (*text && status >= 0 && status <= UINT16_MAX) {
        end.outcome = WIFEXITED(status) ? RUN_EXITED : RUN_KILLED;
        end.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
    if (recording->history.is_damaged || recording->history.tasks.has_losses)
        import_loss(recording->import, 0, "uftrace's scheduler events are not whole");
    else if (recording->history.tasks.has_switches)
        write_scheduling(&recording->import->writer, &recording->history.perf_records,
                         &recording->history.tasks, end.end_ns);
    return import_end(recording->import, &end, error);
}

/* A thread that made no calls has no file. */
static void convert_threads(struct uftrace_recording *recording)
{
    struct map files = {0};
    uint32_t tid;

    array_for_each(name, recording->modules.file_names)
        if (is_thread_file(*name, &tid))
            map_put(&files, tid, *name);
    array_for_each(listed, &recording->history.tids) {
        const char *name = map_remove(&files, *listed);

        if (name)
            uftrace_convert_thread(recording, *listed, name);
    }
    for (const char *name; (name = map_pop(&files));) {
        is_thread_file(name, &tid);
        import_warn(recording->import, "%s/task.txt does not list the thread of %s",
                    recording->modules.folder, name);
        uftrace_convert_thread(recording, tid, name);
    }
}

static bool convert(struct uftrace_recording *recording, struct error *error)
{
    recording->modules.has_sizes = recording->info.features & FEATURE_SYMBOL_SIZES;
    if (!uftrace_history_read(&recording->history, &recording->modules, error))
        return false;
    spec_rules_init(&recording->rules, &recording->info);
    begin_run(recording);
    warn_of_unread_parts(recording);
    convert_threads(recording);
    return end_run(recording, error);
}

bool import_uftrace(struct import_job *import, const char *path, struct error *error)
{
    texts_t names = {0};
    struct uftrace_recording recording = {
        .import = import, .modules = {.import = import, .folder = path, .file_names = &names}};
    bool converted;

    if (!has_file(path, "info"))
        return fail(error, "%s has no 'info' file: uftrace is still recording, or was killed",
                    path);
    converted = list_files(path, &names, error) &&
                uftrace_info_read(&recording.info, path, error) && convert(&recording, error);
    array_for_each(known, &recording.specs) {
        array_free(&known->specs[ARGUMENTS]);
        array_free(&known->specs[RESULT]);
    }
    array_free(&recording.specs);
    spec_rules_deinit(&recording.rules);
    uftrace_history_deinit(&recording.history);
    uftrace_modules_deinit(&recording.modules);
    texts_free(&recording.info.lines);
    texts_free(&names);
    return converted;
}
