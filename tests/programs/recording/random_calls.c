/* Millions of calls, the same in each run, that end in every way. A few of them call `rare`. */
#include "scenario.h"

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#include "libmcount/ftr.h"

enum { DEEPEST = 12, COROUTINE_STACK = 1 << 16 };

MARKER(rare)
MARKER(leaf)

static unsigned long seed = 1;
static bool takes_snapshots;
static jmp_buf *way_out;
static void **hidden_way_out;
static ucontext_t outside, coroutine;

HELPER bool one_in(unsigned long count)
{
    seed = seed * 6364136223846793005UL + 1442695040888963407UL;
    return (seed >> 33) % count == 0;
}

KEEP void walk(int depth);

KEEP void jumps_on(int depth)
{
    walk(depth);
}

KEEP void catches(int depth)
{
    jmp_buf here, *outer = way_out;
    void **outer_hidden = hidden_way_out;

    way_out = &here;
    if (!setjmp(here))
        walk(depth);
    way_out = outer;
    hidden_way_out = outer_hidden;
}

/* The runtime does not see this kind of jump. */
KEEP void catches_unseen(int depth)
{
    void *here[5], **outer_hidden = hidden_way_out;
    jmp_buf *outer = way_out;

    hidden_way_out = here;
    if (!__builtin_setjmp(here))
        walk(depth);
    way_out = outer;
    hidden_way_out = outer_hidden;
    leaf();
    EFFECT();
}

KEEP void yields(void)
{
    for (;;) {
        one_in(4) ? rare() : leaf();
        swapcontext(&coroutine, &outside);
    }
}

KEEP void on_signal(int number)
{
    one_in(4) ? rare() : leaf();
    ESCAPE((long)number);
}

KEEP void surprise(void)
{
    if (one_in(3))
        rare();
    if (one_in(40) && takes_snapshots)
        ftr_snapshot();
    if (one_in(8))
        swapcontext(&outside, &coroutine);
    if (one_in(8))
        raise(SIGUSR1);
    if (one_in(8) && way_out)
        longjmp(*way_out, 1);
    if (one_in(8) && hidden_way_out)
        __builtin_longjmp(hidden_way_out, 1);
}

KEEP void walk(int depth)
{
    if (one_in(2000))
        surprise();
    while (depth < DEEPEST && !one_in(3)) {
        if (one_in(4))
            leaf();
        else if (one_in(4))
            jumps_on(depth + 1);
        else if (one_in(20))
            (one_in(2) ? catches : catches_unseen)(depth + 1);
        else
            walk(depth + 1);
    }
    EFFECT();
}

/* Takes the number of walks, and whether to ask for snapshots. */
KEEP void walks(void)
{
    static char stack[COROUTINE_STACK];

    takes_snapshots = *arguments[1] == '1';
    signal(SIGUSR1, on_signal);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, yields, 0);
    for (long left = strtol(arguments[0], NULL, 10); left; left--)
        walk(0);
    EFFECT();
}
