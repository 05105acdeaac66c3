#include "cmd/view/export/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/trace/read/scanner.h"

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGABRT};

/* A signal handler has no other way to it. */
static const char *volatile unfinished_path;

static void remove_and_die(int number)
{
    if (unfinished_path)
        unlink(unfinished_path);
    raise(number);
}

static void remove_on_signals(const char *path)
{
    struct sigaction action = {.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND}, before;

    unfinished_path = path;
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (!sigaction(fatal_signals[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
}

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);

    umask(mask);
    return DEFFILEMODE & ~mask;
}

static void forget_paths(struct target *target)
{
    unfinished_path = NULL;
    free(target->path);
    free(target->temporary_path);
}

static bool open_temporary(struct target *target, mode_t mode, struct error *error)
{
    char *resolved = realpath(target->name, NULL);
    int descriptor;

    target->path = resolved ? resolved : copy_text(target->name);
    target->temporary_path = format_text(
        "%.*s.ftr-export-XXXXXX", (int)(basename(target->path) - target->path), target->path);
    remove_on_signals(target->temporary_path);
    descriptor = mkostemp(target->temporary_path, O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, "cannot create %s: %m; name another place with -o", target->name);
        forget_paths(target);
        return false;
    }
    fchmod(descriptor, mode);
    target->file = allocated(fdopen(descriptor, "w"));
    return true;
}

bool target_open(struct target *target, const char *name, struct error *error)
{
    struct stat status;

    *target = (struct target){.file = stdout};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (!name || same_text(name, "-"))
        return true;
    target->name = name;
    if (!*name)
        return fail(error, "-o needs the name of a file");
    if (stat(name, &status))
        return open_temporary(target, usual_mode(), error);
    if (S_ISREG(status.st_mode) && is_trace_file(name))
        return fail(error, "%s is a trace, and is not replaced: -o names the file to write", name);
    if (S_ISREG(status.st_mode) && access(name, W_OK) == 0)
        return open_temporary(target, status.st_mode & ACCESSPERMS, error);
    /* A device or a pipe has no half-written state to hide. */
    target->file = fopen(name, "we");
    return target->file || fail(error, "cannot write %s: %m; name another file with -o", name);
}

bool target_close(struct target *target, struct error *error)
{
    int failure = fflush(target->file) || ferror(target->file) ? (errno ? errno : EIO) : 0;

    if (target->temporary_path)
        target->size = ftello(target->file);
    if (target->name && fclose(target->file) && !failure)
        failure = errno;
    if (target->temporary_path && !failure && rename(target->temporary_path, target->path))
        failure = errno;
    if (target->temporary_path && failure)
        unlink(target->temporary_path);
    forget_paths(target);
    target->reader_left = failure == EPIPE;
    return !failure || target->reader_left ||
           fail(error,
                "cannot write %s: %s; write it elsewhere with -o, or export less with -r or a "
                "filter",
                target->name ? target->name : "the output", strerror(failure));
}
