/* Aborts on a thread; a handler makes calls and returns, and the process dies. */
#include "case.h"

#include <pthread.h>
#include <signal.h>

COUNTED(step)

KEEP void on_abort(int signo)
{
    (void)signo;
    call_times(step, 100);
}

KEEP void *finish(void *unused)
{
    (void)unused;
    abort();
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_abort};
    pthread_t thread;

    sigaction(SIGABRT, &action, NULL);
    call_times(step, 1000);
    puts("aborting");
    fflush(stdout);
    CHECK(pthread_create(&thread, NULL, finish, NULL) == 0);
    pthread_join(thread, NULL);
    return 1;
}
