/* The ifunc is hidden, so it is resolved once, while this library is relocated. */
#include "case.h"

static KEEP long chosen(long value)
{
    EFFECT();
    return value + 1;
}

static KEEP long (*choose(void))(long)
{
    long (*choice)(long) = chosen;

    /* Or clang makes the choice itself. */
    __asm__("" : "+r"(choice));
    return choice;
}

long dispatch(long value) __attribute__((ifunc("choose"), visibility("hidden")));

KEEP long library_step(long value)
{
    return dispatch(value);
}
