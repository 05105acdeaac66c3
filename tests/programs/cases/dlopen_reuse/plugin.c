/* Built twice, with the same layout and a different NAME. */
#include "case.h"

#ifndef NAME
#define NAME red_step
#endif

KEEP long NAME(long value)
{
    EFFECT();
    return value + 1;
}
