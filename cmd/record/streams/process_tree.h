/* Who started whom, so that a traced process finds its traced ancestor through a shell. */
#ifndef FTR_CMD_RECORD_STREAMS_PROCESS_TREE_H
#define FTR_CMD_RECORD_STREAMS_PROCESS_TREE_H

#include <sys/types.h>

#include "utils/base/map.h"

/* Reused ids can make a loop. */
enum { MOST_GENERATIONS = 64 };

/* All zero is an empty one. */
struct process_tree {
    struct map processes;
};

/* `parent` is 0 if it is not known. */
void process_tree_add(struct process_tree *tree, pid_t pid, pid_t parent);
/* Returns its nearest traced ancestor, or 0. */
pid_t process_tree_add_traced(struct process_tree *tree, pid_t pid, pid_t parent);
/* 0 if it is not known. */
pid_t process_tree_parent(struct process_tree *tree, pid_t pid);
void process_tree_deinit(struct process_tree *tree);

#endif
