/* Handlers nest six deep, each interrupting the call loop of the one before. */
#include "case.h"

#include <signal.h>

enum { DEPTH = 6, ROUNDS = 30 };

static volatile int depth, handled[DEPTH];
static long steps[DEPTH];

COUNTED(step)

KEEP void spin_until_handled(int level)
{
    handled[level] = 0;
    alarm_soon();
    while (!handled[level])
        steps[level] = step(steps[level]);
}

KEEP void on_alarm(int signo)
{
    (void)signo;
    if (++depth < DEPTH)
        spin_until_handled(depth);
    handled[--depth] = 1;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_alarm, .sa_flags = SA_NODEFER};
    long total = 0;

    sigaction(SIGALRM, &action, NULL);
    for (int i = 0; i < ROUNDS; i++)
        spin_until_handled(0);
    for (int i = 0; i < DEPTH; i++)
        total += steps[i];
    expect_calls("step", total);
    puts("all handled");
    return 0;
}
