/*
 * Reads the stack of an allocation or a lock as frames, inlined ones included, and tells whose code
 * each of them is. paths.h makes paths of them.
 */
#ifndef FTR_UTILS_ANALYSIS_STACKS_STACKS_H
#define FTR_UTILS_ANALYSIS_STACKS_STACKS_H

#include "utils/catalog/catalog.h"

/* The runtime keeps no more, so only damage can. */
enum { MOST_PATH_FRAMES = 4096 };

struct path_frame {
    uint32_t function; /* in the catalog */
    const char *file;  /* of the call that it makes; empty if unknown */
    uint64_t line;
    uint64_t offset; /* of that call's return address in the function; 0 if unknown */
};

/* Outermost first. */
typedef ARRAY(struct path_frame) path_t;

/* The C, C++ and Rust libraries; the system's other libraries; and all else. */
enum code_owner { OWNER_UNKNOWN, OWNER_STANDARD, OWNER_SYSTEM, OWNER_PROGRAM };

struct stacks {
    const struct trace *trace;
    struct catalog *catalog;
    uint32_t *indexes;     /* of the trace's functions, in the catalog */
    uint32_t **inlined;    /* likewise for each run's `call_lines` */
    ARRAY(uint8_t) owners; /* enum code_owner, by the same index */
};

/* Adds all the functions that a stack can have to the catalog, which the caller then names. */
void stacks_init(struct stacks *stacks, const struct trace *trace, struct catalog *catalog);
void stacks_deinit(struct stacks *stacks);

/* Null for an id that is 0 or unknown. */
static inline const struct stack_entry *stack_entry_of(const struct run *run, uint64_t id)
{
    const struct stack_entry *entry =
        id - 1 < run->stacks.count ? &run->stacks.items[id - 1] : NULL;

    /* Only damage leaves gaps between the ids. */
    if (unlikely(!entry || entry->id != id))
        entry = array_at_or_below(&run->stacks, id, id);
    return entry && entry->id == id && entry->function < run->functions.count ? entry : NULL;
}

/* In the catalog. */
static inline uint32_t function_of_entry(const struct stacks *stacks, const struct run *run,
                                         const struct stack_entry *entry)
{
    return stacks->indexes[run->functions.first + entry->function];
}

/* Adds the entry's caller, and then what is inlined there at the call. The texts are the trace's.
 */
void add_calling_frames(const struct stacks *stacks, const struct run *run,
                        const struct stack_entry *entry, path_t *frames);
/* Every frame, down to the allocator's or the lock's own function. Empty for an unknown id. */
void stack_frames(const struct stacks *stacks, const struct run *run, uint32_t id, path_t *frames);
enum code_owner owner_of(struct stacks *stacks, uint32_t function);

#endif
