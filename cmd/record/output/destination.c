#include "cmd/record/output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/output/appending.h"
#include "utils/base/scratch.h"
#include "utils/base/text.h"
#include "utils/symbol/mapped_file.h"
#include "utils/trace/read/trace.h"

enum file_kind { NO_FILE, EMPTY_FILE, TRACE, UNREADABLE, SOMETHING_ELSE };

/* With UNREADABLE, errno says why. */
static enum file_kind kind_of_file(const char *path)
{
    struct stat status;

    if (lstat(path, &status))
        return NO_FILE;
    /* A recording that has just begun has written nothing yet. */
    if (S_ISREG(status.st_mode) && status.st_size == 0)
        return is_being_recorded(path) ? TRACE : EMPTY_FILE;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return SOMETHING_ELSE;
    errno = 0;
    if (is_trace_file(path))
        return TRACE;
    if (errno)
        return errno == ENOENT ? NO_FILE : UNREADABLE;
    /* The name may have just gone to such a recording. */
    return is_being_recorded(path) ? TRACE : SOMETHING_ELSE;
}

static bool check_name(const struct destination *destination, struct error *error)
{
    const char *path = destination->path;
    AUTO_FREE char *old = format_text("%s.old", path);
    enum file_kind kind = kind_of_file(path);

    if (kind == UNREADABLE && is_shortage(errno))
        return fail(error, "cannot open %s: %m", path);
    if (kind >= UNREADABLE)
        return fail(error,
                    "%s exists and is not a trace that can be read: move it, or choose "
                    "another name with -d",
                    path);
    if (kind != TRACE || destination->mode == DESTINATION_APPEND)
        return true;
    kind = kind_of_file(old);
    if (kind == UNREADABLE)
        return fail(error, "cannot keep the earlier trace as %s: %m", old);
    if (kind == SOMETHING_ELSE)
        return fail(error,
                    "cannot keep the earlier trace as %s, which exists and is not a trace: "
                    "move it, or choose another name with -d",
                    old);
    return true;
}

/*
 * Otherwise the trace could become standard error, and take our messages. The fillers close on
 * exec, so the program still finds these descriptors closed.
 */
static void fill_standard_descriptors(void)
{
    int filler;

    do
        filler = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (filler >= 0 && filler <= STDERR_FILENO);
    if (filler >= 0)
        close(filler);
}

char *expand_path(const char *path, pid_t pid)
{
    AUTO_FREE char *number = format_text("%d", pid);
    struct utsname system;
    bytes_t result = {0};

    uname(&system);
    for (; *path; path++) {
        const char *value = starts_with(path, "%h")   ? system.nodename
                            : starts_with(path, "%p") ? number
                            : starts_with(path, "%%") ? "%"
                                                      : NULL;

        bytes_put(&result, value ? value : path, value ? strlen(value) : 1);
        path += value != NULL;
    }
    return bytes_as_text(&result);
}

static bool take_standard_output(struct destination *destination, struct error *error)
{
    if (isatty(STDOUT_FILENO))
        return fail(error,
                    "-d - would write the trace to the terminal; send it to a file or a pipe");
    destination->is_stream = true;
    destination->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    destination->nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (destination->descriptor < 0 || destination->nothing < 0 ||
        dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fail(error, "cannot write the trace to standard output: %m");
    return true;
}

/* Not after a newer format, which would hide the new run from this very ftr. */
static bool check_format(const char *path, struct error *error)
{
    struct trace trace;

    if (!trace_open(&trace, path, NULL, error))
        return false;
    trace_close(&trace);
    return true;
}

static bool open_named(struct destination *destination, struct error *error)
{
    const char *path = destination->path;

    if (!check_name(destination, error))
        return false;
    if (destination->mode == DESTINATION_APPEND && !strstr(destination->typed_path, "%p") &&
        kind_of_file(path) == TRACE) {
        destination->descriptor = claim_trace(path, error);
        if (destination->descriptor != CLAIM_BUSY)
            return destination->descriptor >= 0 &&
                   (!lseek(destination->descriptor, 0, SEEK_CUR) || check_format(path, error));
    }
    destination->temporary_path = format_text("%s.XXXXXX", path);
    destination->descriptor = mkostemp(destination->temporary_path, O_CLOEXEC);
    if (destination->descriptor < 0)
        return fail(error, "cannot create %s: %m", path);
    flock(destination->descriptor, LOCK_EX | LOCK_NB);
    return true;
}

bool destination_init(struct destination *destination, const char *path, enum destination_mode mode,
                      struct error *error)
{
    *destination = (struct destination){.descriptor = -1, .typed_path = path, .mode = mode};
    if (path && same_text(path, "-"))
        return take_standard_output(destination, error);
    fill_standard_descriptors();
    if (!path)
        return (destination->descriptor = open_scratch_file(error)) >= 0;
    if (!*path)
        return fail(error, "-d needs the name of a file");
    destination->path = expand_path(path, getpid());
    if (open_named(destination, error))
        return true;
    destination_deinit(destination);
    return false;
}

enum rename_result { NOT_PLACED, PLACED, SWAPPED };

/* Gives a file a name. What had the name gets the file's own, so that no race can delete it. */
static enum rename_result swap_into(const char *from, const char *to)
{
    char aside[PATH_MAX + 1];

    do {
        if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
            return PLACED;
        if (errno != EEXIST)
            break;
        if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
            return SWAPPED;
    } while (errno == ENOENT);
    if (errno != EINVAL)
        return NOT_PLACED;
    /* NFS knows neither flag. */
    snprintf(aside, sizeof aside, "%s~", from);
    if (rename(to, aside))
        return errno == ENOENT && rename(from, to) == 0 ? PLACED : NOT_PLACED;
    if (rename(from, to) == 0)
        return rename(aside, from) == 0 ? SWAPPED : PLACED;
    rename(aside, to);
    return NOT_PLACED;
}

static bool replace(struct destination *destination, struct error *error)
{
    const char *path = destination->path, *spare = destination->temporary_path;
    AUTO_FREE char *old = format_text("%s.old", path);
    enum rename_result result;

    /* Any that a killed recorder has left belong to the earlier trace. */
    if (!add_waiting_runs(path, error))
        return false;
    result = swap_into(spare, path);
    if (result == NOT_PLACED)
        return fail(error, "cannot replace %s: %m", path);
    if (result == PLACED)
        return true;
    if (kind_of_file(spare) != EMPTY_FILE && swap_into(spare, old) == NOT_PLACED)
        warn("cannot keep the earlier trace as %s (%m), so it is %s", old, spare);
    else if (!is_being_recorded(spare))
        unlink(spare);
    return true;
}

static bool start_series(struct destination *destination, struct error *error)
{
    /* Of two series that start at once, only one can create the file. */
    int placeholder = open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (placeholder >= 0)
        close(placeholder);
    if (placeholder < 0 || rename(destination->temporary_path, destination->path))
        return fail(error, "cannot start a series with %s: %m", destination->path);
    return true;
}

static bool join(struct destination *destination, struct error *error)
{
    AUTO_FREE char *waiting = waiting_path_for(destination->path);
    int trace = claim_trace(destination->path, error);

    if (trace == CLAIM_FAILED)
        return false;
    if (trace == CLAIM_BUSY) {
        if (rename(destination->temporary_path, waiting))
            return fail(error, "cannot create %s: %m", waiting);
        destination->waiting_path = copy_text(waiting);
        return true;
    }
    unlink(destination->temporary_path);
    close(destination->descriptor);
    destination->descriptor = trace;
    return true;
}

bool destination_commit(struct destination *destination, pid_t program, struct error *error)
{
    char *temporary_path = destination->temporary_path, *path;

    if (!temporary_path)
        return true;
    if (program) {
        path = expand_path(destination->typed_path, program);
        free(destination->path);
        destination->path = path;
    }
    if ((program && !check_name(destination, error)) ||
        !(destination->mode == DESTINATION_SERIES   ? start_series
          : destination->mode == DESTINATION_APPEND ? join
                                                    : replace)(destination, error))
        return false;
    destination->temporary_path = NULL;
    free(temporary_path);
    return true;
}

char *path_of_descriptor(int descriptor)
{
    AUTO_FREE char *link = format_text("/proc/self/fd/%d", descriptor);

    return realpath(link, NULL);
}

static void warn_if_moved(const struct destination *destination)
{
    const char *path = destination->waiting_path ? destination->waiting_path : destination->path;
    AUTO_FREE char *now = path_of_descriptor(destination->descriptor);
    struct stat own;

    if (fstat(destination->descriptor, &own) || leads_to(path, &own))
        return;
    if (!own.st_nlink)
        warn("%s was deleted while it was being recorded, so the trace is lost", path);
    else if (now)
        warn("%s was moved while it was being recorded, so the trace is %s", path, now);
}

bool destination_finish(struct destination *destination, bool quiet, struct error *error)
{
    sigset_t all, before;
    bool is_done;

    if (!destination->path)
        return true;
    destination_discard(destination);
    if (!destination->temporary_path && destination->mode != DESTINATION_SERIES)
        warn_if_moved(destination);
    /* On NFS, this is when a full disk shows. */
    is_done = close(destination->descriptor) == 0 ||
              fail(error, "cannot write %s: %m", destination->path);
    destination->descriptor = -1;
    /* A copy that a signal cut short would be made a second time. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    is_done = is_done && add_waiting_runs(destination->path, error);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (is_done && !quiet && destination->waiting_path &&
        access(destination->waiting_path, F_OK) == 0)
        say("another recording is writing to %s, and will add this run when it ends; until then "
            "the run is in %s",
            destination->path, destination->waiting_path);
    return is_done;
}

void destination_end_stream(const struct destination *destination)
{
    if (destination->is_stream)
        dup3(destination->nothing, destination->descriptor, O_CLOEXEC);
}

void destination_discard(const struct destination *destination)
{
    struct stat own;

    /* In the middle of a commit, the name is the earlier trace's. */
    if (destination->temporary_path && fstat(destination->descriptor, &own) == 0 &&
        leads_to(destination->temporary_path, &own))
        unlink(destination->temporary_path);
}

void destination_take_back(struct destination *destination, off_t earlier_size)
{
    AUTO_FREE char *now = path_of_descriptor(destination->descriptor);

    if (!destination->path || destination->temporary_path)
        return;
    /* As a temporary file, it goes when the destination is finished. */
    if (!earlier_size && now)
        destination->temporary_path = copy_text(now);
    else if (ftruncate(destination->descriptor, earlier_size))
        warn("cannot take the empty run out of %s: %m", destination->path);
}

void destination_deinit(struct destination *destination)
{
    destination_discard(destination);
    if (destination->descriptor >= 0)
        close(destination->descriptor);
    free(destination->temporary_path);
    if (destination->is_stream)
        close(destination->nothing);
    free(destination->waiting_path);
    free(destination->path);
    *destination = (struct destination){.descriptor = -1};
}
