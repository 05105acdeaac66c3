/* How many threads are worth starting, and where they run. */
#ifndef FTR_UTILS_BASE_CPUS_H
#define FTR_UTILS_BASE_CPUS_H

#include <pthread.h>
#include <sched.h>

/* Those that this process may run on. The call fails only where there are more than a set holds. */
static inline size_t usable_cpus(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
}

/* To any other CPU than the caller's. The scheduler remains free to move it back. */
static inline void move_off_this_cpu(pthread_t thread)
{
    cpu_set_t all, others;

    if (sched_getaffinity(0, sizeof all, &all))
        return;
    others = all;
    CPU_CLR(sched_getcpu(), &others);
    pthread_setaffinity_np(thread, sizeof others, &others);
    pthread_setaffinity_np(thread, sizeof all, &all);
}

#endif
