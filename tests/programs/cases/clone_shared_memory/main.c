/* A clone child shares its parent's memory and thread-local storage, and calls alongside it. */
#include "case.h"

#include <sched.h>
#include <signal.h>

static char stack[128 * 1024] __attribute__((aligned(16)));
static _Atomic int arrived;

COUNTED(in_child)
COUNTED(in_parent)

static UNTRACED void start_together(void)
{
    arrived++;
    while (arrived < 2)
        sched_yield();
}

KEEP int child_body(void *unused)
{
    (void)unused;
    start_together();
    call_times(in_child, 20000);
    return 0;
}

int main(void)
{
    pid_t child = clone(child_body, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);

    CHECK(child > 0);
    start_together();
    call_times(in_parent, 20000);
    wait_for_success(child);
    call_times(in_parent, 1000);
    puts("child done");
    return 0;
}
