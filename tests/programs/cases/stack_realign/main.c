/* Over-aligned locals plus alloca leave just a copy of the return address above the frame base. */
#include "case.h"

#include <alloca.h>
#include <stdint.h>

KEEP void fill(char *bytes, size_t size)
{
    memset(bytes, 1, size);
}

KEEP long realigned(size_t size, long a, long b, long c, long d, long e, long on_stack)
{
    char fixed[64] __attribute__((aligned(64)));
    char *dynamic = alloca(size);

    fill(fixed, sizeof fixed);
    fill(dynamic, size);
    CHECK((uintptr_t)fixed % 64 == 0);
    return fixed[63] + dynamic[size - 1] + a + b + c + d + e + on_stack;
}

KEEP long caller(int i)
{
    return realigned(1 + i % 200, 1, 2, 3, 4, 5, i) - i;
}

int main(void)
{
    for (int i = 0; i < 2000; i++)
        CHECK(caller(i) == 17);
    puts("frames intact");
    return 0;
}
