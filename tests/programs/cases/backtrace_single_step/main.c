/* A signal handler can unwind the whole stack from every instruction, those of hooks too. */
#include "case.h"
#include "single_step.h"

#include <execinfo.h>
#include <signal.h>

enum { MOST_FRAMES = 64 };

static void *outermost;
static volatile long traps, lost_ways;

COUNTED(inner)

KEEP long outer(long value)
{
    return inner(inner(value) - 1);
}

static UNTRACED void *outermost_frame(void)
{
    void *frames[MOST_FRAMES];

    return frames[backtrace(frames, MOST_FRAMES) - 1];
}

static UNTRACED void on_trap(int signo)
{
    (void)signo;
    traps++;
    lost_ways += outermost_frame() != outermost;
}

int main(void)
{
    outermost = outermost_frame();
    signal(SIGTRAP, on_trap);
    toggle_single_step();
    call_times(outer, 3);
    toggle_single_step();
    CHECK(traps > 10 && !lost_ways);
    puts("always unwound");
    return 0;
}
