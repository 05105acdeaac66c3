/* daemon() ends the first process; the second drops its standard streams and carries on. */
#include "case.h"

COUNTED(before_detach)
COUNTED(step)

KEEP void detach(void)
{
    CHECK(daemon(1, 0) == 0);
}

int main(void)
{
    pid_t first = getpid();
    int output = dup(STDOUT_FILENO);

    call_times(before_detach, 100);
    detach();
    while (getppid() == first)
        usleep(1000);
    /* Gives a recorder that stops with the first process the time to do so. */
    usleep(50000);
    call_times(step, 1000);
    dprintf(output, "daemon done\n");
    return 0;
}
