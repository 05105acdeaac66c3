/* A library that is loaded later. */
#include "case.h"

COUNTED(from_constructor)

static __attribute__((constructor)) void construct(void)
{
    call_times(from_constructor, getppid() > 0);
}

KEEP long late(long value)
{
    return value + (getpgrp() > 0);
}
