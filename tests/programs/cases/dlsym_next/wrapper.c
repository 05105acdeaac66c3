/* Doubles the result of the next definition of answer. */
#include "case.h"

#include <dlfcn.h>

static KEEP void *find_next(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

KEEP long answer(long value)
{
    long (*next)(long) = find_next("answer");

    CHECK(next && next != answer);
    return 2 * next(value);
}
