/* SDT probes in many places. It prints the arguments that each gets, as ftr should show them. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>
#include <unistd.h>

#define SEMAPHORE(name) unsigned short app_##name##_semaphore __attribute__((section(".probes")))
#define APART __attribute__((noinline))

SEMAPHORE(first);
SEMAPHORE(sizes);
SEMAPHORE(query__start);
SEMAPHORE(step);
SEMAPHORE(branch);
SEMAPHORE(plain);

struct item {
    long weight;
    short count;
};
int total = 7;

APART void first(long number)
{
    STAP_PROBE1(app, first, number);
}

APART void sizes(const struct item *item, signed char small, unsigned large)
{
    STAP_PROBE6(app, sizes, item->weight, item->count, small, large, -5, total);
    STAP_PROBE(app, plain);
}

APART void query(const char *text)
{
    if (app_query__start_semaphore)
        STAP_PROBE1(app, query__start, text);
}

/* A leaf, so it may keep values below the stack pointer, and flags, across the probe. */
APART long loop(int rounds)
{
    volatile long kept[4] = {1, 2, 3, 4};
    double sum = 0;

    for (int i = 0; i < rounds; i++) {
        STAP_PROBE1(app, step, i);
        sum += (double)kept[i % 4] * (i > 1 ? 0.5 : 2);
    }
    return (long)(sum * 10);
}

APART int choose(int kind)
{
    int result = 0;

    switch (kind) {
    case 0:
        result += total;
        STAP_PROBE1(app, branch, 0);
        /* fall through */
    case 1:
        result += 3;
        STAP_PROBE1(app, branch, 1);
        /* fall through */
    case 2:
        result ^= total * 5;
        break;
    case 3:
        return total + 9;
    case 4:
        return total * 11;
    default:
        return -1;
    }
    return result;
}

int main(int argc, char **argv)
{
    int sum = 0;

    (void)argv;
    while (argc > 1 && getchar() != EOF) {
        query("again");
        printf("%d\n", app_query__start_semaphore);
        fflush(stdout);
    }
    first(-argc);
    sizes(&(struct item){1234567890123, -2}, (signed char)(-3 * argc), 4000000000U + argc);
    query("select 1");
    for (int kind = 0; kind < 6 * argc; kind++)
        sum = sum * 3 + choose(kind);
    printf("%ld %d\n", loop(3 * argc), sum);
}
