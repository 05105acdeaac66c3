/* Forks by system call, so that no fork handler runs, and returns in both processes. */
#include "case.h"

#include <sys/syscall.h>

#ifndef FORK
#define FORK syscall(SYS_fork)
#endif

COUNTED(in_child)
COUNTED(in_parent)

KEEP pid_t split(void)
{
    pid_t child = FORK;

    CHECK(child >= 0);
    return child;
}

int main(void)
{
    for (int i = 0; i < 5; i++) {
        pid_t child = split();
        if (child == 0) {
            call_times(in_child, 10000);
            return 0;
        }
        call_times(in_parent, 10000);
        wait_for_success(child);
    }
    puts("children done");
    return 0;
}
