/* __builtin_longjmp leaves several frames without calling any library function. */
#include "case.h"

COUNTED(landed)

static void *target[5];

KEEP void descend(int depth)
{
    if (depth == 0)
        __builtin_longjmp(target, 1);
    if (depth > 0)
        descend(depth - 1);
    EFFECT();
}

KEEP int attempt(void)
{
    if (__builtin_setjmp(target))
        return 1;
    descend(4);
    return 0;
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        CHECK(landed(attempt()) == 2);
    puts("all landed");
    return 0;
}
