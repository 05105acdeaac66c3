/* Built with -DINNER=a_name. */
#include "../cases/case.h"

#ifndef INNER
#define INNER inner
#endif

static KEEP void INNER(void)
{
    EFFECT();
}

KEEP void run(void)
{
    INNER();
    INNER();
    EFFECT();
}
