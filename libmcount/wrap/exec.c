/* Follows the program into the programs that it starts, whatever environment it gives them. */
#include <fcntl.h>
#include <paths.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "libmcount/wrap/wrap.h"

/* The memory comes from the wrapper's own frame, since the caller may be a vfork child. */
#define ENVIRONMENT_FOR(given, ...)                                                                \
    ({                                                                                             \
        enum child_kind kind = child_judge((struct exec_target){__VA_ARGS__}, given);              \
        size_t room = environment_room(given, kind);                                               \
        room ? environment_adapt(given, kind, __builtin_alloca(room)) : (given);                   \
    })

/* The timer of -pg outlives an exec, and a preloaded runtime installs no handler for it. */
static struct itimerval stop_profiling_timer(void)
{
    struct itimerval timer = {{0, 0}, {0, 0}}, none = timer;

    if (runtime.is_copy && is_profiled_by_libc())
        SYSCALL(setitimer, ITIMER_PROF, &none, &timer);
    return timer;
}

static void restart_profiling_timer(const struct itimerval *timer)
{
    if (timer->it_value.tv_sec || timer->it_value.tv_usec)
        SYSCALL(setitimer, ITIMER_PROF, timer, NULL);
}

/* An exec that returns has failed, and the old image goes on. */
#define EXEC(call)                                                                                 \
    ({                                                                                             \
        struct itimerval timer = stop_profiling_timer();                                           \
        int status;                                                                                \
        record_hint(RECORD_EXEC, 0);                                                               \
        listener_count_leaving(1);                                                                 \
        status = (call);                                                                           \
        listener_count_leaving(-1);                                                                \
        restart_profiling_timer(&timer);                                                           \
        listen_again();                                                                            \
        record_hint(RECORD_ALIVE, 0);                                                              \
        status;                                                                                    \
    })

int exec_path(const char *path, char *const arguments[], char *const given[])
{
    char *const *environment = ENVIRONMENT_FOR(given, AT_FDCWD, path, false, NULL);

    return EXEC(NEXT(execve)(path, arguments, environment));
}

static int exec_search(const char *file, char *const arguments[], char *const given[])
{
    char *const *environment = ENVIRONMENT_FOR(given, AT_FDCWD, file, true, NULL);

    return EXEC(NEXT(execvpe)(file, arguments, environment));
}

int exec_at(int folder, const char *path, char *const arguments[], char *const given[], int flags)
{
    char *const *environment = ENVIRONMENT_FOR(given, folder, path, false, NULL);

    return EXEC(NEXT(execveat)(folder, path, arguments, environment, flags));
}

/* The runtime calls these three by its own names, which the program cannot take over. */
EXPORT __typeof__(execve) execve __attribute__((alias("exec_path")));
EXPORT __typeof__(execvpe) execvpe __attribute__((alias("exec_search")));
EXPORT __typeof__(execveat) execveat __attribute__((alias("exec_at")));

/* These two go on to their namesakes where they can, as another library may wrap those. */
EXPORT int execv(const char *path, char *const arguments[])
{
    char *const *environment = ENVIRONMENT_FOR(environ, AT_FDCWD, path, false, NULL);

    return EXEC(environment == environ ? NEXT(execv)(path, arguments)
                                       : NEXT(execve)(path, arguments, environment));
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    char *const *environment = ENVIRONMENT_FOR(environ, AT_FDCWD, file, true, NULL);

    return EXEC(environment == environ ? NEXT(execvp)(file, arguments)
                                       : NEXT(execvpe)(file, arguments, environment));
}

EXPORT int fexecve(int descriptor, char *const arguments[], char *const given[])
{
    char *const *environment = ENVIRONMENT_FOR(given, descriptor, "", false, NULL);

    return EXEC(NEXT(fexecve)(descriptor, arguments, environment));
}

static size_t count_arguments(const char *first, va_list rest)
{
    size_t count = 0;
    va_list copy;

    va_copy(copy, rest);
    for (const char *argument = first; argument; argument = va_arg(copy, const char *))
        count++;
    va_end(copy);
    return count;
}

static int exec_list(__typeof__(exec_path) *exec, const char *path, const char *first, va_list rest,
                     bool has_environment)
{
    size_t count = count_arguments(first, rest);
    char *arguments[count + 1];

    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment)                                              \
    EXPORT int name(const char *path, const char *first, ...)                                      \
    {                                                                                              \
        va_list rest;                                                                              \
        int status;                                                                                \
        va_start(rest, first);                                                                     \
        status = exec_list(exec, path, first, rest, has_environment);                              \
        va_end(rest);                                                                              \
        return status;                                                                             \
    }

DEFINE_EXEC_LIST(execl, exec_path, false)
DEFINE_EXEC_LIST(execle, exec_path, true)
DEFINE_EXEC_LIST(execlp, exec_search, false)

/* A libc before 2.39 lacks those that give a pidfd. */
#define DEFINE_SPAWN(name, is_searched)                                                            \
    EXPORT int name(int *child, const char *path, const posix_spawn_file_actions_t *actions,       \
                    const posix_spawnattr_t *attributes, char *const arguments[],                  \
                    char *const given[])                                                           \
    {                                                                                              \
        char *const *environment = ENVIRONMENT_FOR(given, AT_FDCWD, path, is_searched, actions);   \
        __typeof__(&(name)) spawn = NEXT(name);                                                    \
        return spawn ? spawn(child, path, actions, attributes, arguments, environment) : ENOSYS;   \
    }

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)
DEFINE_SPAWN(pidfd_spawn, false)
DEFINE_SPAWN(pidfd_spawnp, true)

/* Returns the new end. */
static char *append_quoted(char *end, const char *text)
{
    *end++ = '\'';
    for (; *text; text++) {
        if (*text == '\'')
            end = text_append(end, "'\\'");
        *end++ = *text;
    }
    return text_append(end, "'");
}

static size_t quoted_length(const char *text)
{
    size_t length = 2;

    for (; *text; text++)
        length += *text == '\'' ? 4 : 1;
    return length;
}

/* The kernel refuses a longer argument, and the copy has to fit on the stack. */
enum { LONGEST_COMMAND = 128 << 10, SHELL_SYNTAX = 128 };

/*
 * system() and popen() take no environment. Where the shell cannot load the runtime, `environ`
 * loses it for good, and the old list stays for other threads that are reading it. Where `environ`
 * lacks it, the command must bring it back, and the result is that command's size; else it is 1.
 */
static size_t prepare_shell(const char *command)
{
    enum child_kind kind =
        child_judge((struct exec_target){AT_FDCWD, _PATH_BSHELL, false, NULL}, environ);
    size_t size = environment_room(environ, kind);
    void *room = size && kind == CHILD_WITHOUT_RUNTIME ? map_private(size) : NULL;

    if (room) {
        own_mapping_forget((uintptr_t)room);
        environ = environment_adapt(environ, kind, room);
    }
    if (!command || !size || kind != CHILD_WITH_RUNTIME)
        return 1;
    size = SHELL_SYNTAX + quoted_length(runtime.path) + quoted_length(runtime.session) +
           quoted_length(command);
    if (size < LONGEST_COMMAND)
        return size;
    note_untraced(UNTRACED_NO_RUNTIME, _PATH_BSHELL);
    return 1;
}

/* The command runs in a second shell, which has the runtime and so judges what it starts. */
static const char *with_runtime(const char *command, char *buffer, size_t size)
{
    char *end;

    if (size == 1)
        return command;
    end = append_quoted(text_append(buffer, "export LD_PRELOAD="), runtime.path);
    end = text_append(end, "\"${LD_PRELOAD:+:$LD_PRELOAD}\" " SESSION_VARIABLE "=");
    end = text_append(append_quoted(end, runtime.session), "; exec " _PATH_BSHELL " -c -- ");
    text_append(append_quoted(end, command), " sh");
    return buffer;
}

EXPORT int system(const char *command)
{
    char buffer[prepare_shell(command)];

    return NEXT(system)(with_runtime(command, buffer, sizeof buffer));
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    char buffer[prepare_shell(command)];

    return NEXT(popen)(with_runtime(command, buffer, sizeof buffer), mode);
}
