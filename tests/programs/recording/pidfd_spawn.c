/* As glibc 2.39 has it: it reaches the kernel without calling any function that can be wrapped. */
#include "case.h"

#include <sys/syscall.h>

int pidfd_spawn(int *handle, const char *path, void *actions, void *attributes, char **arguments,
                char **environment)
{
    long child = fork(), result = SYS_execve;

    (void)actions;
    (void)attributes;
    if (child == 0) {
        __asm__ volatile("syscall"
                         : "+a"(result)
                         : "D"(path), "S"(arguments), "d"(environment)
                         : "rcx", "r11", "memory");
        _exit(127);
    }
    *handle = syscall(SYS_pidfd_open, child, 0);
    return 0;
}
