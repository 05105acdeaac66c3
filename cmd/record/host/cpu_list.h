/* Sets of CPUs, from the files of sysfs that list them as in "0-3,8". */
#ifndef FTR_CMD_RECORD_HOST_CPU_LIST_H
#define FTR_CMD_RECORD_HOST_CPU_LIST_H

#include <sched.h>
#include <stdbool.h>

#include "utils/trace/kernel/event.h"

/* As sched_setaffinity takes it. */
struct cpu_list {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

/* False if the file cannot be read, or lists none. */
bool cpu_list_read(struct cpu_list *list, const char *path);

static inline bool cpu_list_has(const struct cpu_list *list, unsigned cpu)
{
    return CPU_ISSET_S(cpu, sizeof *list, list->sets);
}

static inline size_t cpu_list_count(const struct cpu_list *list)
{
    return CPU_COUNT_S(sizeof *list, list->sets);
}

#endif
