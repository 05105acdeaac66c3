/* A function with no body returns straight after its hook. */
#include "case.h"

KEEP void nothing(void)
{
}

int main(void)
{
    /* Clang would drop a direct call. */
    void (*volatile call)(void) = nothing;

    for (int i = 0; i < 10000; i++)
        call();
    puts("nothing done");
    return 0;
}
