/* A program and, with -DLIBRARY, its library, whose calls are the same however they are linked. */
#include "case.h"

long scale(long value);

#ifdef LIBRARY
KEEP long scale(long value)
{
    return value * 2 + (getppid() < 0);
}
#else
KEEP long by_tail_call(long value)
{
    return scale(value);
}

KEEP long step(const char *digits)
{
    CHECK(*digits);
    return by_tail_call((long)strtoul(digits, NULL, 10)) + 1;
}

/* With an argument, it also says whether the code of `step` changes, as muting makes it. */
int main(int argc, char **argv)
{
    const char *volatile digits = "7";
    unsigned char before[32];
    long total = 0;

    (void)argv;
    memcpy(before, (const void *)step, sizeof before);
    for (int i = 0; i < 100; i++)
        total += step(digits);
    if (argc > 1)
        puts(memcmp(before, (const void *)step, sizeof before) ? "changed" : "same");
    return total != 1500;
}
#endif
