/* Under ms_abi, rsi, rdi and xmm6 to xmm15 belong to the caller and survive a call. */
#include "case.h"

#define MS_ABI __attribute__((ms_abi))

static volatile long seed = 1;

KEEP MS_ABI long weigh(long a, double b, long c, double d, long on_stack)
{
    EFFECT();
    return a + 2 * (long)b + 3 * c + 4 * (long)d + 5 * on_stack;
}

KEEP long juggle(void)
{
    long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed, g = seed;
    double p = seed, q = seed, r = seed, s = seed, t = seed;
    double u = seed, v = seed, w = seed, x = seed, y = seed;
    long weight = weigh(1, 2, 3, 4, 5);

    return (a ^ weight) + (b ^ weight) + (c ^ weight) + (d ^ weight) + (e ^ weight) + (f ^ weight) +
           (g ^ weight) + (long)(p * weight + q + r + s + t + u + v + w + x + y);
}

int main(void)
{
    for (int i = 0; i < 20000; i++)
        CHECK(juggle() == 7 * 54 + 55 + 9);
    puts("registers intact");
    return 0;
}
