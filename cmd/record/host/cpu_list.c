#include "cmd/record/host/cpu_list.h"

#include <stdio.h>

bool cpu_list_read(struct cpu_list *list, const char *path)
{
    FILE *file = fopen(path, "re");
    unsigned first, last;

    *list = (struct cpu_list){0};
    if (!file)
        return false;
    for (int count; (count = fscanf(file, "%u-%u", &first, &last)) > 0; getc(file))
        for (unsigned cpu = first; cpu <= (count == 1 ? first : last) && cpu < MOST_CPUS; cpu++)
            CPU_SET_S(cpu, sizeof *list, list->sets);
    fclose(file);
    return cpu_list_count(list);
}
