/* A coroutine is switched by siglongjmp, so the frames that a jump leaves stay alive. */
#include "case.h"

#include <setjmp.h>
#include <ucontext.h>

static sigjmp_buf host, task;
static char stack[128 * 1024];
static long total;

COUNTED(step)

KEEP void transfer(sigjmp_buf from, sigjmp_buf to)
{
    if (!sigsetjmp(from, 0))
        siglongjmp(to, 1);
}

KEEP void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        transfer(task, host);
    EFFECT();
}

KEEP void task_body(void)
{
    for (;;) {
        descend(2);
        total = step(total);
    }
}

KEEP void resume(void)
{
    transfer(host, task);
    EFFECT();
}

int main(void)
{
    static ucontext_t start;

    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&start, task_body, 0);
    if (!sigsetjmp(host, 0))
        setcontext(&start);
    for (int i = 0; i < 500; i++)
        resume();
    CHECK(total == 500);
    printf("total %ld\n", total);
    return 0;
}
