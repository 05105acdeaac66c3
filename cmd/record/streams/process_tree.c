#include "cmd/record/streams/process_tree.h"

#include <stdbool.h>
#include <unistd.h>

#include "utils/base/memory.h"

struct tree_process {
    pid_t parent;
    bool traced;
};

static struct tree_process *add(struct process_tree *tree, pid_t pid, pid_t parent)
{
    struct tree_process *process = map_get(&tree->processes, pid);

    if (!process)
        map_put(&tree->processes, pid, process = allocate(1, sizeof *process));
    /* An orphan names the recorder as its parent, and keeps the one that it had. */
    if (parent && parent != getpid())
        process->parent = parent;
    return process;
}

void process_tree_add(struct process_tree *tree, pid_t pid, pid_t parent)
{
    add(tree, pid, parent);
}

pid_t process_tree_add_traced(struct process_tree *tree, pid_t pid, pid_t parent)
{
    struct tree_process *process = add(tree, pid, parent);

    process->traced = true;
    for (int generation = 0; process && generation < MOST_GENERATIONS; generation++) {
        pid_t ancestor = process->parent;

        process = map_get(&tree->processes, ancestor);
        if (process && process->traced)
            return ancestor;
    }
    return 0;
}

pid_t process_tree_parent(struct process_tree *tree, pid_t pid)
{
    const struct tree_process *process = map_get(&tree->processes, pid);

    return process ? process->parent : 0;
}

void process_tree_deinit(struct process_tree *tree)
{
    map_clear(&tree->processes, free);
}
