/* A preloaded library: the wall clock is an hour ahead once there is a file named "stepped". */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int is_stepped = clock == CLOCK_REALTIME && access("stepped", F_OK) == 0;
    int result = syscall(SYS_clock_gettime, clock, now);

    now->tv_sec += is_stepped ? 3600 : 0;
    return result;
}
