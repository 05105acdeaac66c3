#include "cmd/record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/trace/trace.h"

enum occupant { VACANT, EMPTY_FILE, TRACE, SOMETHING_ELSE };

static enum occupant occupant_of(const char *path)
{
    struct stat status;
    int descriptor;
    bool is_trace;

    if (lstat(path, &status))
        return VACANT;
    if (S_ISREG(status.st_mode) && status.st_size == 0)
        return EMPTY_FILE;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return SOMETHING_ELSE;
    descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return SOMETHING_ELSE;
    is_trace = starts_as_trace(descriptor);
    close(descriptor);
    return is_trace ? TRACE : SOMETHING_ELSE;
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

bool destination_init(struct destination *destination, const char *path, struct error *error)
{
    const char *variable = getenv("TMPDIR"), *folder = variable && *variable ? variable : P_tmpdir;

    *destination = (struct destination){.descriptor = -1, .path = path};
    fill_standard_descriptors();
    if (path && !*path)
        return fail(error, "-d needs the name of a file");
    if (path && !check_replaceable(path, error))
        return false;
    destination->temporary_path =
        path ? format_text("%s.XXXXXX", path) : format_text("%s/ftr.XXXXXX", folder);
    destination->descriptor = mkostemp(destination->temporary_path, O_CLOEXEC);
    if (destination->descriptor < 0) {
        error_set(error, "cannot create %s%s: %m", path ? "" : "a file in ", path ? path : folder);
        destination_deinit(destination);
        return false;
    }
    flock(destination->descriptor, LOCK_EX | LOCK_NB);
    return path || destination_commit(destination, error);
}

bool destination_init_appending(struct destination *destination, const char *path,
                                struct error *error)
{
    struct trace trace;

    if (occupant_of(path) != TRACE)
        return destination_init(destination, path, error);
    fill_standard_descriptors();
    /* Not after a newer format, which would hide the new run from this very ftr. */
    if (!trace_open(&trace, path, error))
        return false;
    trace_close(&trace);
    *destination = (struct destination){open(path, O_WRONLY | O_APPEND | O_CLOEXEC), path, NULL};
    if (destination->descriptor < 0)
        return fail(error, "cannot append to %s: %m", path);
    if (flock(destination->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    destination_deinit(destination);
    return fail(error, "cannot append to %s: another recording is writing to it", path);
}

bool destination_commit(struct destination *destination, struct error *error)
{
    const char *path = destination->path;

    if (!destination->temporary_path)
        return true;
    if (path) {
        AUTO_FREE char *old = format_text("%s.old", path);

        if ((occupant_of(path) == TRACE && rename(path, old)) ||
            rename(destination->temporary_path, path))
            return fail(error, "cannot replace %s: %m", path);
    } else {
        unlink(destination->temporary_path);
    }
    free(destination->temporary_path);
    destination->temporary_path = NULL;
    return true;
}

void destination_deinit(struct destination *destination)
{
    if (destination->descriptor >= 0) {
        close(destination->descriptor);
        if (destination->temporary_path)
            unlink(destination->temporary_path);
    }
    free(destination->temporary_path);
    *destination = (struct destination){.descriptor = -1};
}
