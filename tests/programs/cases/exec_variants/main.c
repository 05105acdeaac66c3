/* Goes through every exec function in turn, each after a failure and with one variable set. */
#include "case.h"

#include <errno.h>
#include <fcntl.h>

enum {
    EXECL,
    EXECLP,
    EXECLE,
    EXECV,
    EXECVP,
    EXECVE,
    EXECVPE,
    FEXECVE,
    EXECVEAT,
    EXECVEAT_DESCRIPTOR,
    VARIANTS
};

COUNTED(step)

KEEP int replace(int variant, char *path)
{
    char next[16];
    char *arguments[] = {path, next, NULL}, *variables[] = {"PATH=.", NULL};
    char *in_path = path + strlen("./");

    snprintf(next, sizeof next, "%d", variant + 1);
    switch (variant) {
    case EXECL:
        return execl(path, path, next, (char *)NULL);
    case EXECLP:
        return execlp(in_path, path, next, (char *)NULL);
    case EXECLE:
        return execle(path, path, next, (char *)NULL, variables);
    case EXECV:
        return execv(path, arguments);
    case EXECVP:
        return execvp(in_path, arguments);
    case EXECVE:
        return execve(path, arguments, variables);
    case EXECVPE:
        return execvpe(in_path, arguments, variables);
    case FEXECVE:
        return fexecve(open(path, O_RDONLY | O_CLOEXEC), arguments, variables);
    case EXECVEAT:
        return execveat(AT_FDCWD, path, arguments, variables, 0);
    default:
        return execveat(open(path, O_PATH | O_CLOEXEC), "", arguments, variables, AT_EMPTY_PATH);
    }
}

int main(int argc, char **argv)
{
    int variant = argc > 1 ? atoi(argv[1]) : 0;
    const char *search_path = getenv("PATH");

    stop_profiling_timer();
    CHECK(variant == 0 || (search_path && strcmp(search_path, ".") == 0));
    call_times(step, 100);
    if (variant == VARIANTS) {
        puts("last image done");
        return 0;
    }
    clearenv();
    setenv("PATH", ".", 1);
    /* The source is there, but is not executable. */
    CHECK(replace(variant, "./main.c") == -1 && errno == EACCES);
    return replace(variant, "./app");
}
