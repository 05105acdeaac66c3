/* Runs code of the vDSO. Unlike clock_gettime, time has no loop that single steps never leave. */
#include "case.h"

#include <time.h>

KEEP void read_clock(void)
{
    CHECK(time(NULL) > 0);
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        read_clock();
    return 0;
}
