#include "cmd/view/export/export_file.h"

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

static void forget_paths(struct export_file *out)
{
    unfinished_path = NULL;
    free(out->path);
    free(out->temporary_path);
}

static bool open_temporary(struct export_file *out, mode_t mode, struct error *error)
{
    char *resolved = realpath(out->name, NULL);
    int descriptor;

    out->path = resolved ? resolved : copy_text(out->name);
    out->temporary_path =
        format_text("%.*s.ftr-export-XXXXXX", (int)(basename(out->path) - out->path), out->path);
    remove_on_signals(out->temporary_path);
    descriptor = mkostemp(out->temporary_path, O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, "cannot create %s: %m; name another place with -o", out->name);
        forget_paths(out);
        return false;
    }
    fchmod(descriptor, mode);
    out->file = allocated(fdopen(descriptor, "w"));
    return true;
}

bool export_file_open(struct export_file *out, const char *name, struct error *error)
{
    struct stat status;

    *out = (struct export_file){.file = stdout};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (!name || same_text(name, "-"))
        return true;
    out->name = name;
    if (!*name)
        return fail(error, "-o needs the name of a file");
    if (stat(name, &status))
        return open_temporary(out, usual_mode(), error);
    if (S_ISREG(status.st_mode) && is_trace_file(name))
        return fail(error, "%s is a trace, and is not replaced: -o names the file to write", name);
    if (S_ISREG(status.st_mode) && access(name, W_OK) == 0)
        return open_temporary(out, status.st_mode & ACCESSPERMS, error);
    /* A device or a pipe has no half-written state to hide. */
    out->file = fopen(name, "we");
    return out->file || fail(error, "cannot write %s: %m; name another file with -o", name);
}

bool export_file_close(struct export_file *out, struct error *error)
{
    int failure = fflush(out->file) || ferror(out->file) ? (errno ? errno : EIO) : 0;

    if (out->temporary_path)
        out->size = ftello(out->file);
    if (out->name && fclose(out->file) && !failure)
        failure = errno;
    if (out->temporary_path && !failure && rename(out->temporary_path, out->path))
        failure = errno;
    if (out->temporary_path && failure)
        unlink(out->temporary_path);
    forget_paths(out);
    out->reader_left = failure == EPIPE;
    return !failure || out->reader_left ||
           fail(error,
                "cannot write %s: %s; write it elsewhere with -o, or export less with -r or a "
                "filter",
                out->name ? out->name : "the output", strerror(failure));
}
