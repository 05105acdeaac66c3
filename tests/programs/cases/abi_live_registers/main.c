/* The caller keeps values in scratch registers that it knows a local callee leaves alone. */
#include "case.h"

static volatile long seed = 1;

/* Not KEEP: the compiler must be free to look at which registers this uses. */
static __attribute__((noinline, used)) long leaf(long value)
{
    EFFECT();
    return value + 1;
}

KEEP long juggle(void)
{
    long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed;
    long g = seed, h = seed, i = seed, j = seed, k = seed, l = seed;
    double x = seed, y = seed, z = seed;
    long r = leaf(seed);

    return (a ^ r) + (b ^ r) + (c ^ r) + (d ^ r) + (e ^ r) + (f ^ r) + (g ^ r) + (h ^ r) + (i ^ r) +
           (j ^ r) + (k ^ r) + (l ^ r) + (long)((x * r + y) * r + z);
}

int main(void)
{
    for (int i = 0; i < 10000; i++)
        CHECK(juggle() == 43);
    puts("registers intact");
    return 0;
}
