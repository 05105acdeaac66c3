/* Frames are realigned before a tail call, by attribute, to a page and to 64 KiB. */
#include "case.h"

#include <alloca.h>
#include <stdint.h>

/* Unless told to, clang makes no tail call from a frame whose address has escaped. */
#ifdef __clang__
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL
#endif

COUNTED(land)

KEEP void fill(char *bytes, size_t size, size_t alignment)
{
    CHECK((uintptr_t)bytes % alignment == 0);
    memset(bytes, 1, size);
}

KEEP long leave_by_jump(long value)
{
    {
        char fixed[64] __attribute__((aligned(64)));
        fill(fixed, sizeof fixed, 64);
        value += fixed[63];
    }
    TAIL_CALL return land(value);
}

KEEP __attribute__((force_align_arg_pointer)) long forced(size_t size)
{
    char fixed[32] __attribute__((aligned(32)));
    char *dynamic = alloca(size);

    fill(fixed, sizeof fixed, 32);
    fill(dynamic, size, 16);
    return fixed[31] + dynamic[size - 1];
}

KEEP long page_aligned(size_t size, long a, long b, long c, long d, long e, long on_stack)
{
    char fixed[3 * 4096] __attribute__((aligned(4096)));
    char *dynamic = alloca(size);

    fill(fixed, sizeof fixed, 4096);
    fill(dynamic, size, 16);
    return fixed[0] + dynamic[size - 1] + a + b + c + d + e + on_stack;
}

KEEP long hugely_aligned(size_t size, long a, long b, long c, long d, long e, long on_stack)
{
    char fixed[64] __attribute__((aligned(65536)));
    char *dynamic = alloca(size);

    fill(fixed, sizeof fixed, 65536);
    fill(dynamic, size, 16);
    return fixed[0] + dynamic[size - 1] + a + b + c + d + e + on_stack;
}

int main(void)
{
    for (long i = 0; i < 1000; i++) {
        /* Gives every round another distance to the next boundary. */
        char padding[1 + 80 * i];
        __asm__ volatile("" : : "r"(padding));
        CHECK(leave_by_jump(i) == i + 2);
        CHECK(forced(1 + i) == 2);
        CHECK(page_aligned(1 + i, 1, 2, 3, 4, 5, i) == i + 17);
        CHECK(hugely_aligned(1 + i, 1, 2, 3, 4, 5, i) == i + 17);
    }
    puts("frames intact");
    return 0;
}
