/* All 256 bits of AVX arguments and results survive (plain vectors where there is no AVX). */
#include "case.h"

/* Without -mavx the vectors go through memory, which is as intended. */
#pragma GCC diagnostic ignored "-Wpsabi"

typedef double Quad __attribute__((vector_size(32)));

KEEP Quad blend(Quad a, Quad b, Quad c, Quad d, Quad e, Quad f, Quad g, Quad h)
{
    EFFECT();
    return a + b + c + d + e + f + g + h;
}

int main(void)
{
    long damaged = 0;

    for (int i = 0; i < 50000; i++) {
        Quad v = {i, i + 1, i + 2, i + 3};
        Quad sum = blend(v, v, v, v, v, v, v, v);
        for (int lane = 0; lane < 4; lane++)
            damaged += sum[lane] != 8.0 * (i + lane);
    }
    printf("%ld damaged lanes\n", damaged);
    return damaged != 0;
}
