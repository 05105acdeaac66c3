/*
 * The allocations of one or more traces, added up by path. It takes memory for the blocks that are
 * live at one time, and for the paths.
 *
 * The filters choose blocks by their allocation, and all the figures are of those blocks. Under a
 * range, the peak is the highest within it, of blocks of any age. The other figures are of the
 * blocks that were allocated within it, whenever they were freed.
 */
#ifndef FTR_UTILS_ANALYSIS_HEAP_HEAP_PROFILE_H
#define FTR_UTILS_ANALYSIS_HEAP_HEAP_PROFILE_H

#include "utils/analysis/heap/heap_history.h"
#include "utils/analysis/stacks/paths.h"

enum heap_measure {
    HEAP_ALLOCATIONS,
    HEAP_BYTES,
    HEAP_PEAK_BYTES, /* at the moment when all paths together had the most, in any run */
    HEAP_LEAKED_BYTES,
    HEAP_SHORT_LIVED, /* freed by their thread before it allocated again */
    HEAP_WEIGHTS,     /* those above, which users can choose */
    HEAP_LEAKED_BLOCKS = HEAP_WEIGHTS,
    HEAP_LIBRARY_BYTES, /* never freed either, but see library_data.h */
    HEAP_MEASURES,
};

/* Of the weights, as they are typed. */
extern const char *const heap_weight_names[];

struct heap_sums {
    uint64_t of[HEAP_MEASURES];
};

struct heap_path {
    struct heap_sums sums;
    uint64_t live_bytes;
    uint64_t most_live_bytes;
    uint64_t peak; /* the one that its sums have; it has not changed since any later one */
};

struct heap_profile {
    struct catalog catalog;
    struct path_tree tree;
    ARRAY(struct heap_path) paths; /* by their indexes in the tree, which may have more */
    struct heap_sums total;
    uint64_t peaks;               /* how many times the peak has risen */
    uint64_t peak_ns;             /* from the start of its run */
    uint64_t library_allocations; /* made by the system's libraries, for the program */
    size_t runs;                  /* that were recorded with --heap */
    size_t unfinished_runs;       /* whose recording ended before the program did */
    size_t killed_runs;
    uint64_t doubtful_bytes;      /* that were live at a gap, and were not seen to be freed */
    uint32_t unknown_path;        /* stands for the empty one, and has a function; 0 until needed */
    struct heap_history *history; /* the caller's, if it wants one */
};

void heap_profile_init(struct heap_profile *profile);
void heap_profile_deinit(struct heap_profile *profile);
/* Name the catalog's functions after the last trace. */
void heap_profile_add(struct heap_profile *profile, const struct trace *trace,
                      struct filters *filters);

/* The part of a run that is read. It ends before it starts if there is none. */
struct window heap_window(const struct trace *trace, const struct run *run);

static inline void heap_sums_add(struct heap_sums *into, const struct heap_sums *from)
{
    for (int i = 0; i < HEAP_MEASURES; i++)
        into->of[i] += from->of[i];
}

/* A block from before the range adds only to the peak. */
static inline bool heap_sums_are_empty(const struct heap_sums *sums)
{
    return !sums->of[HEAP_ALLOCATIONS] && !sums->of[HEAP_PEAK_BYTES];
}

/* If so, a block that was not freed need not be a leak. */
static inline bool heap_ended_early(const struct heap_profile *profile)
{
    return profile->unfinished_runs || profile->killed_runs;
}

#endif
