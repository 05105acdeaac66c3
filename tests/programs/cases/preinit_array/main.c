/* A preinit_array function makes calls before the constructor of any library. */
#include "case.h"

static int started;

COUNTED(early_step)
COUNTED(step)

static KEEP void first_of_all(void)
{
    call_times(early_step, 20000);
    started = 1;
}

static __attribute__((section(".preinit_array"), used)) void (*preinit)(void) = first_of_all;

int main(void)
{
    CHECK(started);
    call_times(step, 100);
    puts("started early");
    return 0;
}
