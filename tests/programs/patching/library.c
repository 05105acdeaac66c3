/* Functions that are bound in every way that the loader has. */
#include "case.h"

COUNTED(plain)
COUNTED(pointed_to)

KEEP long calls_libc(long value)
{
    return value + (getppid() > 0);
}

KEEP long in_version_1(long value)
{
    return value + 100;
}

KEEP long in_version_2(long value)
{
    return value + 200;
}
__asm__(".symver in_version_1, versioned@V1\n"
        ".symver in_version_2, versioned@@V2");

static KEEP long chosen(long value)
{
    return value + 7;
}

static KEEP long (*choose(void))(long)
{
    return chosen;
}

long dispatched(long value) __attribute__((ifunc("choose")));

KEEP void *who_called(void)
{
    CHECK(getpid() > 0);
    return __builtin_return_address(0);
}

KEEP void *address_in_library(void)
{
    return (void *)pointed_to;
}
