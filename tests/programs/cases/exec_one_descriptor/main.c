/* Execs with one descriptor free, which is all that the dynamic loader needs. */
#include "case.h"
#include "descriptors.h"

COUNTED(before_exec)
COUNTED(after_exec)

int main(int argc, char **argv)
{
    if (argc > 1) {
        call_times(after_exec, 50000);
        int last = dup(STDIN_FILENO);
        CHECK(last >= 0 && close(last) == 0);
        puts("one descriptor is still free");
        return 0;
    }
    stop_profiling_timer();
    call_times(before_exec, 100);
    close(exhaust_descriptors());
    return execl(argv[0], argv[0], "again", (char *)NULL);
}
