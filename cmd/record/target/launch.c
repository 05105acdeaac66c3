#include "cmd/record/target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/inject/runtime_file.h"
#include "utils/trace/read/scanner.h"

#define SYSCALL(name, ...) syscall(SYS_##name, ##__VA_ARGS__)
#include "libmcount/abi/untraced.h"

/* Not the size of a file, which the user may mean for the trace too. */
static const int raised[RAISED_LIMITS] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};

void limits_raise(struct given_limits *given)
{
    if (given->are_known)
        return;
    given->are_known = true;
    for (int i = 0; i < RAISED_LIMITS; i++) {
        getrlimit(raised[i], &given->all[i]);
        setrlimit(raised[i], &(struct rlimit){given->all[i].rlim_max, given->all[i].rlim_max});
    }
}

char *find_program(const char *name)
{
    const char *variable = getenv("PATH"), *folders = variable ? variable : "/bin:/usr/bin";
    struct stat status;

    if (strchr(name, '/'))
        return access(name, F_OK) == 0 ? copy_text(name) : NULL;
    for (;; folders += strcspn(folders, ":") + 1) {
        int length = strcspn(folders, ":");
        char *path = format_text("%.*s%s%s", length, folders, length ? "/" : "", name);

        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
        free(path);
        if (!folders[length])
            return NULL;
    }
}

struct target_program launch_prepare(char *const *command, bool quiet)
{
    struct target_program target = {.command = command, .path = find_program(command[0])};
    AUTO_FREE char *local = format_text("./%s", command[0]);

    if (!target.path)
        return target;
    target.traits = program_inspect(target.path);
    /* As in a shell, a bare name is looked for in $PATH, and not in this folder. */
    if (!target.traits.has_hooks && !quiet && !strchr(command[0], '/') &&
        access(local, X_OK) == 0 && program_inspect(local).has_hooks)
        say("running %s; for the instrumented one in this folder, say %s", target.path, local);
    return target;
}

static void prepend_variable(const char *name, const char *value)
{
    const char *old = getenv(name);
    AUTO_FREE char *joined = old && *old ? format_text("%s:%s", value, old) : copy_text(value);

    setenv(name, joined, true);
}

static _Noreturn void become_program(const struct target_program *target, const char *session,
                                     const struct given_state *given, const char *runtime,
                                     int report)
{
    int failure;

    if (!must_not_preload(target->untraced)) {
        prepend_variable("LD_PRELOAD", runtime);
        setenv(SESSION_VARIABLE, session, true);
    }
    /* The runtime says this too, but the program's own defaults would win over that. */
    if (target->traits.needs_asan)
        prepend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    if (given->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    for (int i = 0; i < RAISED_LIMITS; i++)
        setrlimit(raised[i], &given->limits->all[i]);
    sigprocmask(SIG_SETMASK, &given->signal_mask, NULL);
    execvp(target->command[0], target->command);
    failure = errno;
    _exit(write(report, &failure, sizeof failure) < 0 ? EXIT_FTR_FAILED : EXIT_CANNOT_RUN);
}

/* What to do about a name that the system would not run, or an empty text. */
static const char *remedy_for(const char *name, int failure)
{
    struct stat status;
    bool exists = stat(name, &status) == 0;

    if (exists && S_ISDIR(status.st_mode))
        return "; it is a folder, so name a program in it";
    if (exists && S_ISREG(status.st_mode) && is_trace_file(name))
        return "; it is a trace, which 'ftr report' and 'ftr replay' read";
    if (exists && S_ISREG(status.st_mode) && !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return "; if it is a program, make it executable with chmod +x";
    if (exists || failure != ENOENT)
        return "";
    if (name[strcspn(name, "=/ ")] == '=')
        return "; set a variable before the word ftr, or run the program through env";
    if (strchr(name, ' '))
        return "; give its arguments as words of their own, without quotes around them all";
    return strchr(name, '/') ? "; check the path" : "; check the name and $PATH";
}

static int explain_failure(const char *name, int failure, struct error *error)
{
    AUTO_FREE char *found = find_program(name);
    const char *remedy = remedy_for(name, failure);

    if (failure != ENOENT) {
        error_set(error, "cannot run %s: %s%s", name, strerror(failure), remedy);
        return EXIT_CANNOT_RUN;
    }
    if (found)
        error_set(error, "cannot run %s: its interpreter or loader does not exist", name);
    else if (!*remedy)
        error_set(error, "%s: not found in PATH; for the one in this folder, say ./%s", name, name);
    else
        error_set(error, "%s: no such program%s", name, remedy);
    return EXIT_NOT_FOUND;
}

int launch_program(struct target_program *target, const char *session,
                   const struct given_state *given, struct error *error)
{
    AUTO_FREE char *runtime = find_runtime(error);
    /* The child writes to this why its exec failed; a successful exec just closes it. */
    int report[2], failure = 0;
    pid_t pid;

    if (!runtime)
        return EXIT_FTR_FAILED;
    target->untraced = target->path ? judge_program(AT_FDCWD, target->path, runtime) : TRACED;
    if (pipe2(report, O_CLOEXEC) || (pid = fork()) < 0) {
        error_set(error, "cannot start a process: %m");
        return EXIT_FTR_FAILED;
    }
    if (pid == 0)
        become_program(target, session, given, runtime, report[1]);
    close(report[1]);
    if (read(report[0], &failure, sizeof failure) == sizeof failure)
        waitpid(pid, NULL, 0);
    else
        target->pid = pid;
    close(report[0]);
    return failure ? explain_failure(target->command[0], failure, error) : 0;
}
