/* Waits, in one way or another, for the command in its argument. */
#include "scenario.h"

#include <pthread.h>

KEEP void by_system(void)
{
    CHECK(system(arguments[0]) == 0);
}

KEEP void by_pipe(void)
{
    FILE *output = popen(arguments[0], "r");

    CHECK(output && fgetc(output) == EOF && pclose(output) == 0);
}

KEEP void *nap(void *unused)
{
    usleep(700000);
    return unused;
}

KEEP void beside_a_sleeper(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, nap, NULL) == 0);
    by_system();
    CHECK(pthread_join(thread, NULL) == 0);
}
