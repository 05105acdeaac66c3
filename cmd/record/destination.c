#include "cmd/record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "utils/base/scratch.h"
#include "utils/base/text.h"
#include "utils/trace/trace.h"

enum occupant { VACANT, EMPTY_FILE, TRACE, SOMETHING_ELSE };

static enum occupant occupant_of(const char *path)
{
    struct stat status;

    if (lstat(path, &status))
        return VACANT;
    if (S_ISREG(status.st_mode) && status.st_size == 0)
        return EMPTY_FILE;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return SOMETHING_ELSE;
    return is_trace_file(path) ? TRACE : SOMETHING_ELSE;
}

static bool check_replaceable(const char *path, struct error *error)
{
    AUTO_FREE char *old = format_text("%s.old", path);
    enum occupant occupant = occupant_of(path);

    if (occupant == SOMETHING_ELSE)
        return fail(error,
                    "%s exists and is not a trace that can be read: move it, or choose "
                    "another name with -d",
                    path);
    if (occupant == TRACE && occupant_of(old) == SOMETHING_ELSE)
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
    if (destination->descriptor < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fail(error, "cannot write the trace to standard output: %m");
    return true;
}

bool destination_init(struct destination *destination, const char *path, struct error *error)
{
    *destination = (struct destination){.descriptor = -1, .typed_path = path};
    if (path && same_text(path, "-"))
        return take_standard_output(destination, error);
    fill_standard_descriptors();
    if (!path)
        return (destination->descriptor = open_scratch_file(error)) >= 0;
    if (!*path)
        return fail(error, "-d needs the name of a file");
    destination->path = expand_path(path, getpid());
    destination->temporary_path = format_text("%s.XXXXXX", destination->path);
    if (check_replaceable(destination->path, error)) {
        destination->descriptor = mkostemp(destination->temporary_path, O_CLOEXEC);
        if (destination->descriptor < 0)
            error_set(error, "cannot create %s: %m", destination->path);
    }
    if (destination->descriptor < 0) {
        destination_deinit(destination);
        return false;
    }
    flock(destination->descriptor, LOCK_EX | LOCK_NB);
    return true;
}

bool destination_init_appending(struct destination *destination, const char *typed_path,
                                struct error *error)
{
    AUTO_FREE char *path = expand_path(typed_path, getpid());
    struct trace trace;

    if (occupant_of(path) != TRACE || same_text(path, "-"))
        return destination_init(destination, typed_path, error);
    fill_standard_descriptors();
    /* Not after a newer format, which would hide the new run from this very ftr. */
    if (!trace_open(&trace, path, error))
        return false;
    trace_close(&trace);
    *destination = (struct destination){.descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC),
                                        .path = copy_text(path)};
    if (destination->descriptor < 0)
        error_set(error, "cannot append to %s: %m", path);
    else if (flock(destination->descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        error_set(error,
                  "cannot append to %s: another recording is writing to it; wait for that, or "
                  "choose another name with -d",
                  path);
    else
        return true;
    destination_deinit(destination);
    return false;
}

bool destination_commit_for(struct destination *destination, pid_t program, struct error *error)
{
    if (!destination->temporary_path)
        return true;
    free(destination->path);
    destination->path = expand_path(destination->typed_path, program);
    return check_replaceable(destination->path, error) && destination_commit(destination, error);
}

bool destination_commit(struct destination *destination, struct error *error)
{
    const char *path = destination->path;
    AUTO_FREE char *old = NULL;

    if (!destination->temporary_path)
        return true;
    old = format_text("%s.old", path);
    if ((occupant_of(path) == TRACE && rename(path, old)) ||
        rename(destination->temporary_path, path))
        return fail(error, "cannot replace %s: %m", path);
    free(destination->temporary_path);
    destination->temporary_path = NULL;
    return true;
}

void destination_end_stream(const struct destination *destination)
{
    int nothing = destination->is_stream ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;

    if (nothing < 0)
        return;
    dup3(nothing, destination->descriptor, O_CLOEXEC);
    close(nothing);
}

void destination_deinit(struct destination *destination)
{
    if (destination->descriptor >= 0) {
        close(destination->descriptor);
        if (destination->temporary_path)
            unlink(destination->temporary_path);
    }
    free(destination->temporary_path);
    free(destination->path);
    *destination = (struct destination){.descriptor = -1};
}
