#include "cmd/record/lineage.h"

#include <stdbool.h>
#include <unistd.h>

#include "utils/base/memory.h"

struct relative {
    pid_t parent;
    bool traced;
};

static struct relative *add(struct lineage *lineage, pid_t pid, pid_t parent)
{
    struct relative *process = map_get(&lineage->processes, pid);

    if (!process)
        map_put(&lineage->processes, pid, process = allocate(1, sizeof *process));
    /* An orphan names the recorder as its parent, and keeps the one that it had. */
    if (parent && parent != getpid())
        process->parent = parent;
    return process;
}

void lineage_add(struct lineage *lineage, pid_t pid, pid_t parent)
{
    add(lineage, pid, parent);
}

pid_t lineage_add_traced(struct lineage *lineage, pid_t pid, pid_t parent)
{
    struct relative *process = add(lineage, pid, parent);

    process->traced = true;
    for (int generation = 0; process && generation < MOST_GENERATIONS; generation++) {
        pid_t ancestor = process->parent;

        process = map_get(&lineage->processes, ancestor);
        if (process && process->traced)
            return ancestor;
    }
    return 0;
}

pid_t lineage_parent(struct lineage *lineage, pid_t pid)
{
    const struct relative *process = map_get(&lineage->processes, pid);

    return process ? process->parent : 0;
}

void lineage_deinit(struct lineage *lineage)
{
    map_clear(&lineage->processes, free);
}
