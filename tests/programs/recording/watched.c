/* Programs to watch while they run. */
#include "scenario.h"

#include <pthread.h>
#include <time.h>

COUNTED(tiny)

KEEP void ask(const char *text)
{
    printf("asked %s\n", text);
    fflush(stdout);
}

/* Returns at the next line of input. */
KEEP int hold(void)
{
    char line[32];

    return fgets(line, sizeof line, stdin) ? (int)strtol(line, NULL, 10) : -1;
}

KEEP void *work(void *times)
{
    call_times(tiny, (long)times);
    return NULL;
}

/* For each line with a number, a new thread makes that many calls. */
KEEP void serves(void)
{
    for (long times; (times = hold()) >= 0;) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, work, (void *)times) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
        fprintf(stderr, "done %ld\n", times);
    }
}

KEEP void take(const char *text)
{
    ESCAPE(text);
}

static void take_noise(void)
{
    char text[1000] = "";

    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = (char)('#' + random() % 56);
    take(text);
}

/* With their arguments, few calls make a large trace. */
KEEP void babbles(void)
{
    repeat_on_request(take_noise);
}

KEEP void burn(void)
{
    for (volatile int i = 0; i < 300000; i++)
        continue;
}

KEEP void nap(void)
{
    nanosleep(&(struct timespec){0, 2000000}, NULL);
}

KEEP void round_trip(void)
{
    burn();
    nap();
    EFFECT();
}

/* It needs no input, and ends when the file named `stop` is there. */
KEEP void idles(void)
{
    ask("for \033[7mattention");
    CHECK(hold() == -1);
    while (access("stop", F_OK))
        round_trip();
    abort();
}
