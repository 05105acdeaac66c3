/* Results in one and two x87 registers survive, and the x87 stack stays balanced. */
#include "case.h"

#include <complex.h>

KEEP long double third(long double value)
{
    EFFECT();
    return value / 3;
}

KEEP long double complex rotate(long double complex value)
{
    long double complex rotated;

    EFFECT();
    __real__ rotated = -cimagl(value);
    __imag__ rotated = creall(value);
    return rotated;
}

int main(void)
{
    for (long i = 1; i <= 10000; i++) {
        long double part = third(i);
        long double complex rotated = rotate(part + 7 * I);
        CHECK(part == (long double)i / 3);
        CHECK(creall(rotated) == -7 && cimagl(rotated) == part);
    }
    puts("x87 results intact");
    return 0;
}
