/* Preloaded, it stops the program wherever that is after $STOP_AFTER_NS. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

static __attribute__((constructor)) void start_timer(void)
{
    const char *delay = getenv("STOP_AFTER_NS");
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGSTOP};
    long ns = delay ? strtol(delay, NULL, 10) : 0;
    timer_t timer;

    unsetenv("STOP_AFTER_NS");
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) ||
        timer_settime(timer, 0, &(struct itimerspec){{0, 0}, {ns / 1000000000, ns % 1000000000}},
                      NULL))
        abort();
}
