/* A handler forks, and both processes return into the call that it interrupted. */
#include "case.h"

#include <signal.h>

static volatile pid_t child;

/* Its count is not checked: the interrupted call may belong to one process or to both. */
COUNTED(spin)
COUNTED(in_child)
COUNTED(in_parent)

KEEP void on_alarm(int signo)
{
    (void)signo;
    child = fork();
    CHECK(child >= 0);
}

int main(void)
{
    signal(SIGALRM, on_alarm);
    for (int i = 0; i < 20; i++) {
        child = -1;
        alarm_soon();
        while (child < 0)
            spin(0);
        if (child == 0) {
            call_times(in_child, 100);
            _exit(0);
        }
        call_times(in_parent, 100);
        wait_for_success(child);
    }
    puts("children done");
    return 0;
}
