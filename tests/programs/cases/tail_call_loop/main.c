/* A loop of a million tail calls runs in one frame. */
#include "case.h"

COUNTED(landed)

long bounce(long left, long total);

static long (*volatile next)(long, long) = bounce;

KEEP long bounce(long left, long total)
{
    return left == 1 ? total : next(left - 1, total + 1);
}

int main(void)
{
    long total = landed(bounce(1000000, 0));
    CHECK(total == 1000000);
    printf("total %ld\n", total);
    return 0;
}
