#include "cmd/record/host/procfs.h"

#include "arch/contract/tool/kernel.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/symbol/mapped_file.h"

enum { LONGEST_PATH = 96 };

static enum answer answer_of_failure(void)
{
    return errno == ENOENT || errno == ESRCH ? ANSWER_NO : ANSWER_UNKNOWN;
}

static int open_about(pid_t pid, pid_t tid, const char *name)
{
    char path[LONGEST_PATH];

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_text(int file, char *text, size_t size)
{
    ssize_t length = pread(file, text, size - 1, 0);

    text[MAX(length, 0)] = '\0';
    return length >= 0;
}

/* Reads the start of one of a thread's files, as a text. */
static bool read_about(pid_t pid, pid_t tid, const char *name, char *text, size_t size)
{
    int file = open_about(pid, tid, name);
    bool is_read = file >= 0 && read_text(file, text, size);

    if (file >= 0)
        close(file);
    return is_read;
}

bool process_read_status(pid_t pid, pid_t tid, struct thread_status *status)
{
    const char *name, *after_name;
    uint64_t ticks;
    char line[1024];

    if (!read_about(pid, tid, "stat", line, sizeof line))
        return false;
    /* The name may have brackets of its own. */
    name = strchr(line, '(');
    after_name = strrchr(line, ')');
    if (name && after_name)
        snprintf(status->name, sizeof status->name, "%.*s", (int)(after_name - name - 1), name + 1);
    errno = ESRCH;
    if (!name || !after_name ||
        sscanf(
            after_name,
            ") %c %d %*d %*d %*d %*d %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64,
            &status->state, &status->parent, &status->flags, &ticks) != 4)
        return false;
    /* It is the 39th field, and the name is the second. */
    for (int field = 2; field < 39 && after_name; field++)
        after_name = strchr(after_name + 1, ' ');
    status->cpu = after_name ? strtol(after_name, NULL, 10) : 0;
    status->start_ns = ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
    return true;
}

bool process_has_state(pid_t pid, pid_t tid, enum proc_state wanted)
{
    struct thread_status status;

    return process_read_status(pid, tid, &status) && status.state == (char)wanted;
}

bool process_read_field(pid_t pid, pid_t tid, const char *name, char *value, size_t size)
{
    char text[16384], label[64];
    int length = snprintf(label, sizeof label, "\n%s:\t", name);
    const char *line =
        read_about(pid, tid, "status", text, sizeof text) ? strstr(text, label) : NULL;

    snprintf(value, size, "%.*s", line ? (int)strcspn(line + length, "\n") : 0,
             line ? line + length : "");
    return line;
}

uint64_t process_read_number(pid_t pid, pid_t tid, const char *name, int base)
{
    char value[32];

    process_read_field(pid, tid, name, value, sizeof value);
    return strtoull(value, NULL, base);
}

bool process_catches(pid_t pid, int signal)
{
    return process_read_number(pid, pid, "SigCgt", 16) >> (signal - 1) & 1;
}

bool process_catches_any(pid_t pid)
{
    const uint64_t of_libc = UINT64_C(3) << (__SIGRTMIN - 1);
    char mask[32];

    return !process_read_field(pid, pid, "SigCgt", mask, sizeof mask) ||
           strtoull(mask, NULL, 16) & ~of_libc;
}

bool process_is_in_other_namespace(pid_t pid, const char *kind)
{
    char own_path[LONGEST_PATH], path[LONGEST_PATH];
    struct stat own, other;

    snprintf(own_path, sizeof own_path, "/proc/self/ns/%s", kind);
    snprintf(path, sizeof path, "/proc/%d/ns/%s", pid, kind);
    return stat(own_path, &own) == 0 && stat(path, &other) == 0 && !is_same_inode(&own, &other);
}

static bool is_pipe(pid_t pid, int descriptor)
{
    char path[64];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

bool process_is_in_other_network_class(pid_t pid)
{
    char own[4096], other[4096], *rest = NULL;

    if (!read_about(pid, pid, "cgroup", other, sizeof other) ||
        !read_about(getpid(), getpid(), "cgroup", own, sizeof own))
        return errno != ENOENT;
    for (char *line = other; (line = strtok_r(line, "\n", &rest)); line = NULL) {
        const char *same = strstr(own, line);

        if ((strstr(line, "net_cls") || strstr(line, "net_prio")) &&
            !(same && same[strlen(line)] == '\n'))
            return true;
    }
    return false;
}

bool process_stat_descriptor(pid_t tid, int descriptor, struct stat *status)
{
    char path[LONGEST_PATH];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, descriptor);
    return stat(path, status) == 0;
}

bool process_read_blocked_call(pid_t pid, pid_t tid, struct blocked_call *call)
{
    char line[256], *rest = line;
    long number;

    if (!read_about(pid, tid, "syscall", line, sizeof line))
        return false;
    number = strtol(line, &rest, 10);
    *call = (struct blocked_call){.name = arch_system_call_name(number) ?: ""};
    for (size_t i = 0; number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->stack_pointer = strtoull(rest, &rest, 16);
    call->program_counter = strtoull(rest, &rest, 16);
    return rest != line;
}

int process_open_scheduling(pid_t pid, pid_t tid)
{
    return open_about(pid, tid, "sched");
}

bool scheduling_read(int file, struct scheduling *scheduling)
{
    const char *last_ran, *switches;
    char text[4096];
    uint64_t ms, ns;

    if (!read_text(file, text, sizeof text) || !(last_ran = strstr(text, "\nse.exec_start ")) ||
        !(switches = strstr(text, "\nnr_voluntary_switches ")) ||
        sscanf(last_ran, "%*s : %" SCNu64 ".%" SCNu64, &ms, &ns) != 2)
        return false;
    scheduling->last_ran_ns = ms * NS_PER_MS + ns;
    return sscanf(switches, "%*s : %" SCNu64, &scheduling->switches) == 1;
}

bool process_may_await_child(pid_t pid, pid_t tid)
{
    struct blocked_call call;
    const uint64_t *arguments = call.arguments;
    const char *name;

    if (!process_read_blocked_call(pid, tid, &call))
        return false;
    name = call.name;
    return starts_with(name, "wait") || same_text(name, "rt_sigsuspend") ||
           (same_text(name, "read") && is_pipe(pid, arguments[0])) ||
           (same_text(name, "poll") && (int)arguments[2] < 0) ||
           (same_text(name, "ppoll") && !arguments[2]) || (strstr(name, "select") && !arguments[4]);
}

enum answer process_any_ancestor(pid_t pid, number_test_t *test, void *context)
{
    const int most_retries = 16;
    struct thread_status status = {.parent = pid};

    for (int retries = 0; status.parent > 0;) {
        if (test(context, status.parent))
            return ANSWER_YES;
        if (!process_read_status(status.parent, status.parent, &status)) {
            if (++retries == most_retries)
                return is_shortage(errno) ? ANSWER_UNKNOWN : ANSWER_NO;
            /* Most likely an ancestor has just ended, so the chain has changed. */
            status.parent = pid;
        }
    }
    return ANSWER_NO;
}

void process_read_thread_name(pid_t pid, pid_t tid, char *name, size_t size)
{
    char line[64];

    if (read_about(pid, tid, "comm", line, sizeof line) && *line)
        snprintf(name, size, "%.*s", (int)strcspn(line, "\n"), line);
}

bool process_read_first_argument(pid_t pid, char *text, size_t size)
{
    return read_about(pid, pid, "cmdline", text, size);
}

/* Of the numbers in a folder. Not by opendir, which allocates. */
static enum answer any_in_folder(const char *path, number_test_t *test, void *context)
{
    _Alignas(struct dirent64) char entries[1024];
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool passes = false;

    if (folder < 0)
        return answer_of_failure();
    for (ssize_t size; !passes && (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size && !passes;) {
            const struct dirent64 *entry = (const void *)(entries + at);

            passes = isdigit(*entry->d_name) && test(context, strtol(entry->d_name, NULL, 10));
            at += entry->d_reclen;
        }
    }
    close(folder);
    return passes ? ANSWER_YES : ANSWER_NO;
}

static enum answer any_entry(pid_t pid, const char *name, number_test_t *test, void *context)
{
    char path[LONGEST_PATH];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return any_in_folder(path, test, context);
}

enum answer process_any(number_test_t *test, void *context)
{
    return any_in_folder("/proc", test, context);
}

/* Of the numbers in a file, each of which a space follows. */
static enum answer any_listed(const char *path, number_test_t *test, void *context)
{
    int file = open(path, O_RDONLY | O_CLOEXEC), number = 0;
    bool passes = false;
    char text[512];

    if (file < 0)
        return answer_of_failure();
    for (ssize_t size; !passes && (size = read(file, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < size && !passes; i++) {
            passes = text[i] == ' ' && test(context, number);
            number = isdigit(text[i]) ? 10 * number + text[i] - '0' : 0;
        }
    }
    close(file);
    return passes ? ANSWER_YES : ANSWER_NO;
}

enum answer process_any_descriptor(pid_t pid, number_test_t *test, void *context)
{
    return any_entry(pid, "fd", test, context);
}

enum answer process_any_thread(pid_t pid, number_test_t *test, void *context)
{
    return any_entry(pid, "task", test, context);
}

static bool is_same_number(void *wanted, int number)
{
    return number == *(int *)wanted;
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
    return process_any_ancestor(pid, is_same_number, &ancestor) == ANSWER_YES;
}

enum answer process_any_own_child(number_test_t *test, void *context)
{
    return any_listed("/proc/thread-self/children", test, context);
}

enum answer process_any_child(pid_t pid, pid_t tid, number_test_t *test, void *context)
{
    char path[LONGEST_PATH];

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
    return any_listed(path, test, context);
}

struct descent {
    pid_t parent;
    number_test_t *test;
    void *context;
    enum answer answer;
};

static bool visit_child(void *argument, pid_t child)
{
    struct descent *descent = argument;

    descent->answer = descent->test(descent->context, child)
                          ? ANSWER_YES
                          : process_any_descendant(child, descent->test, descent->context);
    return descent->answer != ANSWER_NO;
}

static bool visit_children(void *argument, pid_t tid)
{
    struct descent *descent = argument;

    if (process_any_child(descent->parent, tid, visit_child, descent) == ANSWER_UNKNOWN)
        descent->answer = ANSWER_UNKNOWN;
    return descent->answer != ANSWER_NO;
}

enum answer process_any_descendant(pid_t pid, number_test_t *test, void *context)
{
    struct descent descent = {pid, test, context, ANSWER_NO};

    return any_entry(pid, "task", visit_children, &descent) == ANSWER_UNKNOWN ? ANSWER_UNKNOWN
                                                                              : descent.answer;
}

struct writing {
    pid_t pid;
    pid_t tid;
    const struct stat *file;
    enum answer answer;
};

/* The link's own mode says how the descriptor was opened. */
static bool writes_to_file(void *argument, int descriptor)
{
    struct writing *writing = argument;
    char link[LONGEST_PATH];
    struct stat status;

    snprintf(link, sizeof link, "/proc/%d/fd/%d", writing->tid, descriptor);
    if (stat(link, &status))
        writing->answer = answer_of_failure();
    else if (is_same_inode(&status, writing->file) && lstat(link, &status) == 0 &&
             status.st_mode & S_IWUSR)
        writing->answer = ANSWER_YES;
    return writing->answer != ANSWER_NO;
}

/* A main thread that has ended has no descriptors, though the other threads do. */
static bool ask_if_alive(void *argument, pid_t tid)
{
    struct writing *writing = argument;

    if (process_has_state(writing->pid, tid, THREAD_ZOMBIE))
        return false;
    writing->tid = tid;
    if (process_any_descriptor(tid, writes_to_file, writing) == ANSWER_UNKNOWN)
        writing->answer = ANSWER_UNKNOWN;
    return true;
}

enum answer process_can_write_to(pid_t pid, const struct stat *file)
{
    struct writing writing = {pid, 0, file, ANSWER_NO};

    return any_entry(pid, "task", ask_if_alive, &writing) == ANSWER_UNKNOWN ? ANSWER_UNKNOWN
                                                                            : writing.answer;
}

bool process_read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    char path[32];
    int descriptor;
    bool is_read;

    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    is_read = pread(descriptor, bytes, size, address) == (ssize_t)size;
    close(descriptor);
    return is_read;
}

uint64_t process_read_auxiliary(pid_t pid, uint64_t type)
{
    uint64_t entries[128][2] = {{0}};

    read_about(pid, pid, "auxv", (char *)entries, sizeof entries);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (entries[i][0] == type)
            return entries[i][1];
    return 0;
}

bool process_environment_has(pid_t pid, const char *text)
{
    char path[LONGEST_PATH], piece[4096];
    ssize_t size = sizeof piece;
    bool is_found = false;
    int file;

    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    for (off_t at = 0; !is_found && size == sizeof piece; at += sizeof piece - strlen(text)) {
        size = pread(file, piece, sizeof piece, at);
        is_found = size > 0 && memmem(piece, size, text, strlen(text));
    }
    close(file);
    return is_found;
}

char *without_deletion_mark(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path);

    if (length > strlen(mark) && same_text(path + length - strlen(mark), mark))
        length -= strlen(mark);
    return copy_prefix(path, length);
}

enum mapping_kind { MAPS_FILE, MAPS_CODE, MAPS_DATA };

static bool is_of_kind(enum mapping_kind kind, const char *permissions, const char *path)
{
    if (kind == MAPS_FILE)
        return *path == '/' || starts_with(path, VDSO_PATH);
    return kind == MAPS_CODE ? permissions[2] == 'x'
                             : permissions[1] == 'w' && permissions[3] == 'p';
}

/* A new library is usually the lowest mapping, so stopping at it leaves most of the list unread. */
static bool list_mappings(pid_t pid, uint64_t last_start, enum mapping_kind kind,
                          mappings_t *mappings)
{
    AUTO_FREE char *path = format_text("/proc/%d/maps", pid), *line = NULL;
    FILE *file = fopen(path, "re");
    struct file_mapping mapping = {0};
    size_t capacity = 0;

    while (file && mapping.start < last_start && getline(&line, &capacity, file) > 0) {
        char permissions[5];
        int path_at = 0;

        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping.start, &mapping.end, permissions, &mapping.offset, &mapping.inode,
                   &path_at) != 5 ||
            !is_of_kind(kind, permissions, line + path_at))
            continue;
        line[strcspn(line, "\n")] = '\0';
        mapping.executable = permissions[2] == 'x';
        mapping.path = without_deletion_mark(line + path_at);
        array_add(mappings, mapping);
    }
    if (file)
        fclose(file);
    return file;
}

bool process_list_mappings(pid_t pid, uint64_t last_start, mappings_t *mappings)
{
    return list_mappings(pid, last_start, MAPS_FILE, mappings);
}

bool process_list_code(pid_t pid, mappings_t *mappings)
{
    return list_mappings(pid, UINT64_MAX, MAPS_CODE, mappings);
}

bool process_list_data(pid_t pid, mappings_t *mappings)
{
    return list_mappings(pid, UINT64_MAX, MAPS_DATA, mappings);
}

void mappings_free(mappings_t *mappings)
{
    array_for_each(mapping, mappings)
        free(mapping->path);
    array_free(mappings);
}

bool procfs_check(struct error *error)
{
    char own_id[16] = {0};

    if (readlink("/proc/self", own_id, sizeof own_id - 1) < 0)
        return fail(error, "cannot read /proc, which recording needs: %m");
    return strtol(own_id, NULL, 10) == getpid() ||
           fail(error, "/proc is that of another pid namespace; mount this one's, as 'unshare "
                       "--mount-proc' does");
}
