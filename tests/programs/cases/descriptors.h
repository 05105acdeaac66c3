/* Leaves a process with no descriptor to open. */
#ifndef DESCRIPTORS_H
#define DESCRIPTORS_H

#include "case.h"

#include <errno.h>
#include <sys/resource.h>

/* Returns the last descriptor taken. All of them survive exec. */
HELPER int exhaust_descriptors(void)
{
    struct rlimit limit = {64, 64};
    int last = -1;

    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (int fd; (fd = dup(STDIN_FILENO)) >= 0;)
        last = fd;
    CHECK(errno == EMFILE && last >= 0);
    return last;
}

#endif
