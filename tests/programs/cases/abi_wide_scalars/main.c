/* Integers, floats and complex numbers of 128 bits survive as arguments and results. */
#include "case.h"

#include <complex.h>

KEEP __int128 add_integers(__int128 a, __int128 b, __int128 c, __int128 on_stack)
{
    EFFECT();
    return a + 2 * b + 3 * c + 4 * on_stack;
}

KEEP __float128 add_floats(__float128 a, __float128 b)
{
    EFFECT();
    return a + b;
}

KEEP double complex add_complex(double complex a, double complex b)
{
    EFFECT();
    return a + b;
}

int main(void)
{
    for (long i = 0; i < 10000; i++) {
        __int128 wide = ((__int128)(i + 1) << 80) + i;
        CHECK(add_integers(wide, wide + 1, wide + 2, wide + 3) == 10 * wide + 20);
        CHECK(add_floats(wide, 1) == (__float128)(wide + 1));
        CHECK(add_complex(i + 2.0 * I, 3 + (double)i * I) == i + 3 + (i + 2.0) * I);
    }
    puts("wide scalars intact");
    return 0;
}
