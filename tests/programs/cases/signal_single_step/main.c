/* The trap flag runs a traced handler after every instruction, those of hooks too. */
#include "case.h"
#include "single_step.h"

#include <signal.h>

static volatile long traps;

COUNTED(inner)
COUNTED(count_trap)

KEEP long outer(long value)
{
    return inner(inner(value) - 1);
}

KEEP void on_trap(int signo)
{
    (void)signo;
    traps = count_trap(traps);
}

int main(void)
{
    signal(SIGTRAP, on_trap);
    toggle_single_step();
    call_times(outer, 10);
    toggle_single_step();
    CHECK(traps > 30);
    expect_calls("on_trap", traps);
    expect_calls("count_trap", traps);
    puts("stepped through");
    return 0;
}
