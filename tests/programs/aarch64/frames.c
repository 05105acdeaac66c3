/* Frames of every layout. The calls nest as they do in the source only if each one is measured. */
#include "case.h"

#include <alloca.h>
#include <setjmp.h>

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static jmp_buf way_out;

COUNTED(leaf)

#define WITH_ARRAY(name, size, alignment)                                                          \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        _Alignas(alignment) char bytes[size];                                                      \
                                                                                                   \
        ESCAPE(bytes);                                                                             \
        leaf(0);                                                                                   \
        ESCAPE(bytes);                                                                             \
    }

WITH_ARRAY(small, 100, 1)
WITH_ARRAY(large, 0x1ffe0, 1)
WITH_ARRAY(huge, 1 << 20, 1)
WITH_ARRAY(aligned, 200, 256)

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf(0);
    EFFECT();
}

KEEP void growing(size_t size)
{
    ESCAPE(alloca(size));
    inlined();
}

KEEP long tail(long value)
{
    return leaf(value);
}

KEEP void jump(void)
{
    longjmp(way_out, 1);
}

int main(void)
{
    small();
    large();
    huge();
    aligned();
    growing(64);
    CHECK(tail(1) == 2);
    if (!setjmp(way_out))
        jump();
    large();
    return 0;
}
