/* How many threads are worth starting. */
#ifndef FTR_UTILS_BASE_CPUS_H
#define FTR_UTILS_BASE_CPUS_H

#include <sched.h>

/* Those that this process may run on. The call fails only where there are more than a set holds. */
static inline size_t usable_cpus(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
}

#endif
