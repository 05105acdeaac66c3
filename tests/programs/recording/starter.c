/* Starts the command in its arguments, in each of the ways that libc has. */
#include "scenario.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define IN_CHILD(name, call)                                                                       \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        pid_t child = fork();                                                                      \
        if (child == 0)                                                                            \
            _exit(call);                                                                           \
        wait_for_success(child);                                                                   \
    }

IN_CHILD(by_execv, execv(arguments[0], arguments))
IN_CHILD(by_execlp, (setenv("PATH", "/nowhere:", 1), execlp(arguments[0] + 2, "child", NULL)))
IN_CHILD(by_fexecve, fexecve(open(arguments[0], O_RDONLY), arguments, environ))
IN_CHILD(by_execveat, execveat(open(".", O_PATH), arguments[0], arguments, environ, 0))
IN_CHILD(by_syscall, syscall(SYS_execve, arguments[0], arguments, environ))
IN_CHILD(by_system, system(arguments[0]) != 0)
IN_CHILD(by_system_without_variables, (clearenv(), system(arguments[0]) != 0))
IN_CHILD(by_system_in_chroot, chroot(arguments[1]) || chdir("/") || system(arguments[0]) != 0)

KEEP void by_posix_spawn(void)
{
    pid_t child;

    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    wait_for_success(child);
}

/* The command is found only from the folder that the actions lead to. */
KEEP void by_posix_spawn_elsewhere(void)
{
    posix_spawn_file_actions_t actions;
    int start = open(".", O_PATH), unused = dup(start);
    pid_t child;

    CHECK(close(unused) == 0 && mkdir("inner", 0700) == 0 && chdir("/") == 0);
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_addfchdir_np(&actions, start) == 0);
    CHECK(posix_spawn_file_actions_addchdir_np(&actions, "inner") == 0);
    CHECK(posix_spawn_file_actions_addclose(&actions, start) == 0);
    CHECK(posix_spawn_file_actions_addchdir_np(&actions, "..") == 0);
    CHECK(posix_spawn(&child, arguments[0], &actions, NULL, arguments, environ) == 0);
    wait_for_success(child);
    CHECK(dup(start) == unused && dup(start) == unused + 1);
}

/* Of glibc 2.39, or else of pidfd_spawn.c. */
KEEP void by_pidfd_spawn(void)
{
    __typeof__(&posix_spawn) spawn = dlsym(RTLD_DEFAULT, "pidfd_spawn");
    char *nothing[] = {NULL};
    int status, handle;

    CHECK(spawn && spawn(&handle, arguments[0], NULL, NULL, arguments, nothing) == 0);
    CHECK(wait(&status) > 0 && status == 0);
}
