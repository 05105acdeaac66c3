/* Steps through counted calls, and unwinds the stack at each instruction. Prints the calls made. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unwind.h>

#include "libmcount/ftr.h"

enum { TRAP_FLAG = 0x100, ROUND = 20000, MOST_ROUNDS = 2000 };

typedef long function_t(long);
extern function_t *placed[];

static void *volatile outer_return;
static volatile bool was_in_hook;

static _Unwind_Reason_Code look_for_outer(struct _Unwind_Context *frame, void *found)
{
    *(bool *)found |= _Unwind_GetIP(frame) == (_Unwind_Ptr)outer_return;
    return _URC_NO_REASON;
}

static void on_step(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    Dl_info here, program;
    bool found = false;

    (void)number, (void)info;
    _Unwind_Backtrace(look_for_outer, &found);
    if (!found)
        abort();
    /* The hook may block signals, which a step cannot survive. */
    if (dladdr((void *)registers[REG_RIP], &here) && dladdr(placed, &program) &&
        here.dli_fbase != program.dli_fbase) {
        was_in_hook = true;
        registers[REG_EFL] &= ~TRAP_FLAG;
    }
}

static __attribute__((noinline)) void *step_through(void *function)
{
    outer_return = __builtin_return_address(0);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
    if (((function_t *)function)(1) != 0x1001)
        abort();
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
    return NULL;
}

/* A patch that has been taken out comes back as another jump, to a landing pad. */
static int step_through_landing_pad(void)
{
    const unsigned char *code = (const unsigned char *)placed[0];
    unsigned char before[5];

    memcpy(before, code, sizeof before);
    placed[0](1);
    ftr_trace_off();
    for (long i = 0; i < ROUND; i++)
        placed[0](i);
    ftr_trace_on();
    step_through(placed[0]);
    return !was_in_hook || memcmp(before, code, sizeof before) == 0;
}

int main(int count, char **words)
{
    long calls = 0;
    pthread_t thread;

    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    if (count > 1 && strcmp(words[1], "pad") == 0)
        return step_through_landing_pad();
    do {
        was_in_hook = false;
        for (function_t **each = placed; *each; each++) {
            for (long i = 1; i < ROUND; i++)
                (*each)(i);
            step_through(*each);
        }
        calls += ROUND;
    } while (was_in_hook && calls < (long)ROUND * MOST_ROUNDS);
    if (was_in_hook)
        return 1;
    /* A thread's first call is not counted there, and goes on to the hook. */
    for (function_t **each = placed; *each; each++) {
        was_in_hook = false;
        if (pthread_create(&thread, NULL, step_through, *each) || pthread_join(thread, NULL) ||
            !was_in_hook)
            return 2;
    }
    printf("%ld\n", calls + 1);
    return 0;
}
