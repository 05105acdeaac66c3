/* Under preserve_most and preserve_all, the caller keeps values in scratch registers. */
#include "case.h"

#ifdef __clang__
static volatile long seed = 1;

/* These return nothing because clang 14 restores rax over a result. */
KEEP __attribute__((preserve_most)) void keep_most(void)
{
    seed++;
}

KEEP __attribute__((preserve_all)) void keep_all(void)
{
    seed--;
}

KEEP long juggle(void)
{
    long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed;
    long g = seed, h = seed, i = seed, j = seed, k = seed, l = seed;

    keep_most();
    double s = seed, t = seed, u = seed, v = seed, w = seed, x = seed, y = seed, z = seed;
    keep_all();
    long r = 2 * seed;
    return (a ^ r) + (b ^ r) + (c ^ r) + (d ^ r) + (e ^ r) + (f ^ r) + (g ^ r) + (h ^ r) + (i ^ r) +
           (j ^ r) + (k ^ r) + (l ^ r) + (long)(s * r + t + u + v + w + x + y + z);
}

int main(void)
{
    for (int i = 0; i < 20000; i++)
        CHECK(juggle() == 12 * 3 + 4 + 7 * 2);
    puts("registers intact");
    return 0;
}
#endif
