/* Clone children borrow their parent's memory on a stack of their own, then exec or return. */
#include "case.h"

#include <sched.h>
#include <signal.h>

static char stack[128 * 1024] __attribute__((aligned(16)));

COUNTED(in_child)
COUNTED(in_parent)
COUNTED(after_exec)

KEEP int child_body(void *path)
{
    call_times(in_child, 100);
    if (!path)
        return 0;
    execl(path, path, "child", (char *)NULL);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        call_times(after_exec, 100);
        return 0;
    }
    for (int i = 0; i < 6; i++) {
        int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
        wait_for_success(clone(child_body, stack + sizeof stack, flags, i % 2 ? argv[0] : NULL));
        call_times(in_parent, 100);
    }
    puts("children done");
    return 0;
}
