/* A handler makes 100,000 calls each time it interrupts a tight call loop. */
#include "case.h"

#include <signal.h>

static volatile int handled;

COUNTED(step)
COUNTED(in_handler)

KEEP void on_alarm(int signo)
{
    (void)signo;
    call_times(in_handler, 100000);
    handled++;
}

int main(void)
{
    long steps = 0;

    signal(SIGALRM, on_alarm);
    for (int round = 0; round < 10; round++) {
        alarm_soon();
        while (handled == round)
            steps = step(steps);
    }
    expect_calls("step", steps);
    puts("all handled");
    return 0;
}
