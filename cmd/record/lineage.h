/* Who started whom, so that a traced process finds its traced ancestor through a shell. */
#ifndef FTR_CMD_RECORD_LINEAGE_H
#define FTR_CMD_RECORD_LINEAGE_H

#include <sys/types.h>

#include "utils/base/map.h"

/* Reused ids can make a loop. */
enum { MOST_GENERATIONS = 64 };

/* All zero is an empty one. */
struct lineage {
    struct map processes;
};

/* `parent` is 0 if it is not known. */
void lineage_add(struct lineage *lineage, pid_t pid, pid_t parent);
/* Returns its nearest traced ancestor, or 0. */
pid_t lineage_add_traced(struct lineage *lineage, pid_t pid, pid_t parent);
/* 0 if it is not known. */
pid_t lineage_parent(struct lineage *lineage, pid_t pid);
void lineage_deinit(struct lineage *lineage);

#endif
