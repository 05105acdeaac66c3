/* slow_call callee|loop|sleep: one request among 10,000 is slow for that reason. */
#include <string.h>
#include <time.h>

#define TRACED __attribute__((noinline))

enum { REQUESTS = 10000, SLOW_REQUEST = 7000, EXTRA_NS = 30000000 };

/* By CPU time, which no load can shorten. */
static inline __attribute__((always_inline)) void spin(void)
{
    for (clock_t start = clock(); clock() - start < EXTRA_NS / 1000;)
        continue;
}

TRACED static void collect(void)
{
    spin();
}

TRACED static void step(const char *cause)
{
    if (strcmp(cause, "callee") == 0)
        collect();
    if (strcmp(cause, "loop") == 0)
        spin();
    if (strcmp(cause, "sleep") == 0)
        nanosleep(&(struct timespec){0, EXTRA_NS}, NULL);
}

TRACED static void handle(const char *cause)
{
    step(cause);
}

int main(int argc, char **argv)
{
    for (int request = 0; request < REQUESTS; request++)
        handle(argc > 1 && request == SLOW_REQUEST ? argv[1] : "");
    return 0;
}
