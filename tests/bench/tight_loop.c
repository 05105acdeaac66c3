/* Prints the nanoseconds that one turn of a loop takes: of calls, or of two counter reads. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cpu.h"

#define UNTRACED __attribute__((no_instrument_function))

static __attribute__((noinline)) void step(void)
{
    __asm__ volatile("" ::: "memory");
}

static UNTRACED double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    long turns = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    double start_ns;

    if (turns <= 0)
        return 0;
    /* Time for ftr to attach. */
    if (strcmp(argv[1], "later") == 0 && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
        return 1;
    start_ns = now_ns();
    if (strcmp(argv[1], "counter") == 0) {
        for (long turn = 0; turn < turns; turn++) {
            __asm__ volatile("" : : "r"(arch_ticks()));
            __asm__ volatile("" : : "r"(arch_ticks()));
        }
    } else {
        for (long turn = 0; turn < turns; turn++)
            step();
    }
    printf("%f\n", (now_ns() - start_ns) / turns);
    return 0;
}
