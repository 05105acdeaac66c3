#include "cmd/record/values/sandbox.h"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

bool own_memory_can_be_read(void)
{
    char from = 0, to;
    pid_t child;
    int status;

    if (prctl(PR_GET_SECCOMP) == 0)
        return true;
    /* Only trying shows what the filter does, and it may kill. */
    child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(process_vm_readv(getpid(), &(struct iovec){&to, 1}, 1, &(struct iovec){&from, 1}, 1,
                               0) != 1);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}
