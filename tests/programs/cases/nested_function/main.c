/* Nested functions, one with a realigned frame, reach outer locals by the static chain. */
#include "case.h"

#ifndef __clang__
#include <alloca.h>

KEEP void fill(char *bytes, size_t size)
{
    memset(bytes, 1, size);
}

KEEP long outer(long base)
{
    /* The labels spare the symbols a numbered suffix. */
    auto long add_base(long value) __asm__("add_base");
    auto long add_realigned(size_t size, long a, long b, long c, long d, long e,
                            long on_stack) __asm__("add_realigned");

    KEEP long add_base(long value)
    {
        return value + base++;
    }

    KEEP long add_realigned(size_t size, long a, long b, long c, long d, long e, long on_stack)
    {
        char fixed[64] __attribute__((aligned(64)));
        char *dynamic = alloca(size);

        fill(fixed, sizeof fixed);
        fill(dynamic, size);
        return add_base(fixed[63] + dynamic[size - 1] + a + b + c + d + e + on_stack);
    }

    long first = add_base(1);
    return first + add_realigned(1 + base % 200, 1, 2, 3, 4, 5, 6);
}

int main(void)
{
    for (long i = 0; i < 2000; i++)
        CHECK(outer(i) == 2 * i + 25);
    puts("static chain intact");
    return 0;
}
#endif
