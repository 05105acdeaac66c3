/* Follows the program into the programs that it starts, whatever environment it gives them. */
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libmcount/runtime.h"

/* The memory comes from the wrapper's own frame, since the caller may be a vfork child. */
#define WITH_RUNTIME(environment)                                                                  \
    ({                                                                                             \
        char *const *result = (environment);                                                       \
        struct environment_room room;                                                              \
        if (environment_lacks_runtime(result, &room)) {                                            \
            char **entries = __builtin_alloca(room.entries * sizeof *entries);                     \
            environment_extend(result, entries, __builtin_alloca(room.text));                      \
            result = entries;                                                                      \
        }                                                                                          \
        result;                                                                                    \
    })

/* An exec that returns has failed, and the old image goes on. */
#define EXEC(call)                                                                                 \
    ({                                                                                             \
        int status;                                                                                \
        stream_mark(RECORD_EXEC, 0);                                                               \
        status = (call);                                                                           \
        stream_mark(RECORD_ALIVE, 0);                                                              \
        status;                                                                                    \
    })

static int exec_path(const char *path, char *const arguments[], char *const given[])
{
    char *const *environment = WITH_RUNTIME(given);

    return EXEC(NEXT(execve)(path, arguments, environment));
}

static int exec_search(const char *file, char *const arguments[], char *const given[])
{
    char *const *environment = WITH_RUNTIME(given);

    return EXEC(NEXT(execvpe)(file, arguments, environment));
}

static bool environ_lacks_runtime(void)
{
    struct environment_room room;

    return environment_lacks_runtime(environ, &room);
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_path(path, arguments, environment);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return exec_search(file, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return environ_lacks_runtime() ? exec_path(path, arguments, environ)
                                   : EXEC(NEXT(execv)(path, arguments));
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    return environ_lacks_runtime() ? exec_search(file, arguments, environ)
                                   : EXEC(NEXT(execvp)(file, arguments));
}

EXPORT int fexecve(int descriptor, char *const arguments[], char *const given[])
{
    char *const *environment = WITH_RUNTIME(given);

    return EXEC(NEXT(fexecve)(descriptor, arguments, environment));
}

EXPORT int execveat(int folder, const char *path, char *const arguments[], char *const given[],
                    int flags)
{
    char *const *environment = WITH_RUNTIME(given);

    return EXEC(NEXT(execveat)(folder, path, arguments, environment, flags));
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

#define DEFINE_SPAWN(name)                                                                         \
    EXPORT int name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,     \
                    const posix_spawnattr_t *attributes, char *const arguments[],                  \
                    char *const given[])                                                           \
    {                                                                                              \
        char *const *environment = WITH_RUNTIME(given);                                            \
        return NEXT(name)(child, path, actions, attributes, arguments, environment);               \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* Returns the new end. Quoting can make the text four times as long, plus two. */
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

/* The shell refuses a longer command, and the copy has to fit on the stack. */
enum { LONGEST_COMMAND = 128 << 10, EXPORT_SYNTAX = 128 };

/* system() and popen() take no environment, and changing `environ` would race with threads. */
static size_t shell_command_size(const char *command)
{
    size_t size;

    if (!command || !environ_lacks_runtime())
        return 1;
    size = EXPORT_SYNTAX + 4 * (text_length(runtime.path) + text_length(runtime.session)) +
           text_length(command);
    return size < LONGEST_COMMAND ? size : 1;
}

static const char *with_exports(const char *command, char *buffer, size_t size)
{
    char *end;

    if (size == 1)
        return command;
    end = append_quoted(text_append(buffer, "export LD_PRELOAD="), runtime.path);
    end = text_append(end, "\"${LD_PRELOAD:+:$LD_PRELOAD}\" " SESSION_VARIABLE "=");
    text_append(text_append(append_quoted(end, runtime.session), "; "), command);
    return buffer;
}

EXPORT int system(const char *command)
{
    char buffer[shell_command_size(command)];

    return NEXT(system)(with_exports(command, buffer, sizeof buffer));
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    char buffer[shell_command_size(command)];

    return NEXT(popen)(with_exports(command, buffer, sizeof buffer), mode);
}
