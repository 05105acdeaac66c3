/*
 * When it has read a byte, it steps through a call that is traced by then. It waits for another
 * byte in the signal handler, at the stub's code through which the entry hook returns.
 */
#include "case.h"
#include "single_step.h"

#include <signal.h>
#include <ucontext.h>

static const unsigned char primer[] = {0xf6, 0x14, 0x24, 0x48, 0x8d, 0x64, 0x24, 0x10};
static volatile int has_waited;

COUNTED(counted)

static void say_ready_and_wait(void)
{
    char byte;

    CHECK(write(1, "ready\n", 6) == 6 && read(0, &byte, 1) == 1);
}

static void on_step(int number, siginfo_t *info, void *context)
{
    const void *next = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

    (void)number, (void)info;
    if (!has_waited && memcmp(next, primer, sizeof primer) == 0) {
        has_waited = 1;
        say_ready_and_wait();
    }
}

int main(void)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    say_ready_and_wait();
    /* The first call from a site takes another way. */
    for (int i = 0; i < 2; i++) {
        toggle_single_step();
        call_times(counted, 3);
        toggle_single_step();
    }
    CHECK(has_waited);
    puts("done");
    return 0;
}
