/* Calls one function very often, sleeps, and prints how many of its instructions have changed. */
#include "case.h"

COUNTED(brief)

KEEP void nap(void)
{
    usleep(50000);
    EFFECT();
}

int main(void)
{
    const volatile unsigned *code = (const unsigned *)brief;
    unsigned before[12], changed = 0;

    for (int i = 0; i < 12; i++)
        before[i] = code[i];
    for (int round = 0; round < 3; round++) {
        call_times(brief, 10000);
        nap();
    }
    for (int i = 0; i < 12; i++)
        changed += before[i] != code[i];
    printf("%u\n", changed);
    return 0;
}
