/* Decides, before an exec, whether the new program can be traced, and notes it if not. */
#include <linux/limits.h>
#include <spawn.h>
#include <sys/socket.h>

#include "libmcount/wrap/wrap.h"

#include "libmcount/abi/untraced.h"

/* An abstract socket belongs to a network namespace. For any other, the recorder makes a file. */
static bool can_reach_recorder(void)
{
    char path[sizeof SOCKET_FOLDER + SESSION_NAME_SIZE];
    long probe = SYSCALL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC);
    uint64_t network = runtime.settings.network;

    if (probe >= 0) {
        SYSCALL(getsockopt, probe, SOL_SOCKET, SO_NETNS_COOKIE, &network,
                &(socklen_t){sizeof network});
        SYSCALL(close, probe);
    }
    if (network == runtime.settings.network)
        return true;
    with_guard()
        pool_ask(REQUEST_SOCKET, "", 0);
    append_socket_name(text_append(path, SOCKET_FOLDER));
    return SYSCALL(faccessat, AT_FDCWD, path, W_OK) == 0;
}

static enum child_kind judge(int folder, const char *path)
{
    enum untraced_cause cause;
    struct stat status = {0};

    if (sandbox_rules_out_start()) {
        if ((runtime.phase == PHASE_RECORDING || runtime.has_ended_in_sandbox) &&
            SYSCALL(newfstatat, folder, path, &status, 0) != -ENOENT)
            note_untraced(UNTRACED_IN_SANDBOX, path);
        return CHILD_WITHOUT_RUNTIME;
    }
    if (runtime.phase != PHASE_RECORDING || !pool_recorder_alive())
        return CHILD_WITHOUT_RUNTIME;
    /* A shell may try every folder of its PATH. */
    if (!is_executable(folder, path, &status))
        return CHILD_WITH_RUNTIME;
    cause = judge_program(folder, path, runtime.path);
    if (!cause && !can_reach_recorder())
        cause = UNTRACED_NO_RECORDER;
    if (cause)
        note_untraced(cause, path);
    /* The program that a static one starts may be able to load it. */
    return must_not_preload(cause) ? CHILD_WITHOUT_RUNTIME : CHILD_WITH_RUNTIME;
}

static enum child_kind judge_in_folders(int from, const char *name, const char *folders)
{
    char path[text_length(folders) + text_length(name) + 2];
    struct stat status = {0};

    do {
        char *end = path;

        while (*folders && *folders != ':')
            *end++ = *folders++;
        text_append(end == path ? end : text_append(end, "/"), name);
        if (is_executable(from, path, &status))
            return judge(from, path);
    } while (*folders++);
    return judge(from, name);
}

static enum child_kind judge_descriptor(int descriptor)
{
    char path[sizeof "/proc/self/fd/2147483647"], *end = text_append(path, "/proc/self/fd/");

    for (int scale = 1000000000; scale; scale /= 10)
        if (descriptor >= scale || scale == 1)
            *end++ = '0' + descriptor / scale % 10;
    *end = '\0';
    return judge(AT_FDCWD, path);
}

static enum child_kind judge_start(struct exec_target program, char *const *environment)
{
    const char *folders = environment_value(environ, "PATH=");

    if (!program.path || !environment_is_ours(environment))
        return CHILD_AS_GIVEN;
    /* This is ldd. Nothing will run, and its list must not have the runtime in it. */
    if (environment_value(environment, "LD_TRACE_LOADED_OBJECTS="))
        return CHILD_WITHOUT_RUNTIME;
    if (!*program.path)
        return judge_descriptor(program.folder);
    if (program.is_searched && !text_contains(program.path, "/") &&
        text_length(program.path) <= NAME_MAX)
        return judge_in_folders(program.folder, program.path, folders ? folders : "/bin:/usr/bin");
    return judge(program.folder, program.path);
}

/* glibc keeps this to itself, and has only ever added kinds. */
struct __spawn_action {
    enum { CHANGES_FOLDER = 3, CHANGES_FOLDER_BY_DESCRIPTOR } kind;
    union {
        const char *path;
        int descriptor;
        uint64_t room[3];
    };
};

static int open_folder_after(const posix_spawn_file_actions_t *actions)
{
    int folder = AT_FDCWD;

    for (int i = 0; i < actions->__used; i++) {
        const struct __spawn_action *action = &actions->__actions[i];
        int last = folder;

        if (action->kind == CHANGES_FOLDER)
            folder = SYSCALL(openat, last, action->path, O_PATH | O_CLOEXEC);
        else if (action->kind == CHANGES_FOLDER_BY_DESCRIPTOR)
            folder = SYSCALL(openat, action->descriptor, ".", O_PATH | O_CLOEXEC);
        if (last >= 0 && last != folder)
            SYSCALL(close, last);
    }
    return folder;
}

enum child_kind child_judge(struct exec_target program, char *const *environment)
{
    enum child_kind kind;

    if (!program.actions)
        return judge_start(program, environment);
    program.folder = open_folder_after(program.actions);
    kind = judge_start(program, environment);
    if (program.folder >= 0)
        SYSCALL(close, program.folder);
    return kind;
}
