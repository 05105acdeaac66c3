/*
 * What each process had mapped, and when. A space lasts from a fork or an exec to the next exec.
 * The whole history is kept, so threads can be read in any order. Add it in the order of time.
 */
#ifndef FTR_UTILS_IMPORT_SPACES_H
#define FTR_UTILS_IMPORT_SPACES_H

#include <stdbool.h>

#include "utils/base/array.h"
#include "utils/base/map.h"

struct space_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* of `start` in the file */
    uint64_t time_ns;
    void *file; /* the importer's own */
};

struct space {
    uint64_t pid;
    uint64_t parent_pid;
    uint64_t start_ns;
    uint64_t end_ns;
    struct space *inherited; /* seen as it was at start_ns */
    struct space *earlier;   /* of the same pid */
    ARRAY(struct space_mapping) mappings;
};

/* All zero is an empty one. */
struct spaces {
    struct map latest; /* by pid */
};

struct space *spaces_fork(struct spaces *spaces, uint64_t pid, uint64_t parent_pid,
                          uint64_t time_ns);
struct space *spaces_exec(struct spaces *spaces, uint64_t pid, uint64_t time_ns);
/* Before a process's first space, that one. For an unknown process, a new and empty one. */
NEVER_NULL struct space *space_at(struct spaces *spaces, uint64_t pid, uint64_t time_ns);
void spaces_deinit(struct spaces *spaces);

/* The latest one by that time. Failing that the next one, since clocks are coarse; or null. */
const struct space_mapping *mapping_at(const struct space *space, uint64_t address,
                                       uint64_t time_ns);
/* The first time after this one at which mapping_at() can give another answer. */
uint64_t space_next_change_ns(const struct space *space, uint64_t time_ns);

#endif
