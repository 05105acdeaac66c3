/* Catches stack overflows on an alternate stack, jumps out and carries on. */
#include "case.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

static char alternate[128 * 1024];
static sigjmp_buf escape;
static volatile int forever = 1;

COUNTED(step)
COUNTED(in_handler)

KEEP void on_overflow(int signo)
{
    call_times(in_handler, 100);
    siglongjmp(escape, signo);
}

/* With so small a frame, the fault is likely to come inside the hook. */
KEEP void run_away(void)
{
    if (forever)
        run_away();
    EFFECT();
}

KEEP int attempt(void)
{
    if (sigsetjmp(escape, 1))
        return 1;
    run_away();
    return 0;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_overflow, .sa_flags = SA_ONSTACK};
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate};
    struct rlimit limit = {1 << 19, 1 << 19};

    /* Its signal would find no room on a stack that is nearly full. */
    stop_profiling_timer();
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
    for (int i = 0; i < 5; i++) {
        CHECK(attempt());
        call_times(step, 100);
    }
    puts("survived");
    return 0;
}
