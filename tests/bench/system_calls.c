/* system_calls COUNT: prints the nanoseconds that each getppid takes. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    double start_ns = now_ns();

    for (long i = 0; i < count; i++)
        getppid();
    printf("%f\n", (now_ns() - start_ns) / count);
    return 0;
}
