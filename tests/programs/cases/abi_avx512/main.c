/* All 512 bits of AVX-512 arguments and results survive. */
#include "case.h"

/* Only the build with -mavx512f is run. */
#pragma GCC diagnostic ignored "-Wpsabi"

typedef double Octet __attribute__((vector_size(64)));

KEEP Octet blend(Octet a, Octet b, Octet c, Octet d, Octet e, Octet f, Octet g, Octet h)
{
    EFFECT();
    return a + b + c + d + e + f + g + h;
}

int main(void)
{
    for (int i = 0; i < 50000; i++) {
        Octet v = {i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7};
        Octet sum = blend(v, v, v, v, v, v, v, v);
        for (int lane = 0; lane < 8; lane++)
            CHECK(sum[lane] == 8.0 * (i + lane));
    }
    puts("lanes intact");
    return 0;
}
