/* Renames new builds over itself and a library that it has not yet called, then execs them. */
#include "case.h"

#ifndef PROGRAM_STEP
#define PROGRAM_STEP old_program
#define LIBRARY_STEP old_library
#endif

long LIBRARY_STEP(long value);

COUNTED(PROGRAM_STEP)

int main(int argc, char **argv)
{
    if (argc > 1) {
        call_times(PROGRAM_STEP, 30);
        call_times(LIBRARY_STEP, 30);
        puts("new build done");
        return 0;
    }
    stop_profiling_timer();
    CHECK(rename("new/app", "app") == 0 && rename("new/libstep.so", "libstep.so") == 0);
    call_times(PROGRAM_STEP, 100);
    call_times(LIBRARY_STEP, 100);
    return execl(argv[0], argv[0], "again", (char *)NULL);
}
