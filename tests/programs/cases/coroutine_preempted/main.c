/* A timer handler switches between two call loops, wherever it interrupts them. */
#include "case.h"

#include <signal.h>
#include <ucontext.h>

enum { SWITCHES = 200 };

static ucontext_t host, tasks[2];
static char stacks[2][128 * 1024];
static sigset_t alarm_only;
static volatile int switches;
static long steps[2];

COUNTED(even_step)
COUNTED(odd_step)

KEEP void on_alarm(int signo)
{
    int from = switches++ % 2;

    (void)signo;
    if (switches < SWITCHES)
        alarm_soon();
    swapcontext(&tasks[from], &tasks[!from]);
}

KEEP void task_body(int own)
{
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    while (switches < SWITCHES)
        steps[own] = own ? odd_step(steps[own]) : even_step(steps[own]);
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_alarm};

    /* Tasks start with the signal blocked, as swapcontext sets the mask before it switches. */
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    sigaction(SIGALRM, &action, NULL);
    for (volatile int i = 0; i < 2; i++) {
        getcontext(&tasks[i]);
        tasks[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = sizeof stacks[i]};
        tasks[i].uc_link = &host;
        makecontext(&tasks[i], (void (*)(void))task_body, 1, i);
    }
    alarm_soon();
    swapcontext(&host, &tasks[0]);
    /* After an even number of switches, the second task is still in the handler. */
    swapcontext(&host, &tasks[1]);
    expect_calls("even_step", steps[0]);
    expect_calls("odd_step", steps[1]);
    puts("both finished");
    return 0;
}
