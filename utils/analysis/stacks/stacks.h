/*
 * Reads the stack of an allocation or a lock as a *path* of the program's own functions, inlined
 * ones included. The C, C++ and Rust libraries are left out of it. So are the system's other
 * libraries at its inner end, where the program has called them. The last function of a path is
 * then the one that the event belongs to. A stack with nothing of the program's stays whole.
 */
#ifndef FTR_UTILS_ANALYSIS_STACKS_STACKS_H
#define FTR_UTILS_ANALYSIS_STACKS_STACKS_H

#include "utils/catalog/catalog.h"

struct path_frame {
    uint32_t function; /* in the catalog */
    const char *file;  /* of the call that it makes; the trace's text, and empty if unknown */
    uint64_t line;
    uint64_t offset; /* of that call's return address in the function; 0 if unknown */
};

/* Outermost first. */
typedef ARRAY(struct path_frame) path_t;

enum code_owner { OWNER_UNKNOWN, OWNER_STANDARD, OWNER_SYSTEM, OWNER_PROGRAM };

struct stacks {
    const struct trace *trace;
    struct catalog *catalog;
    uint32_t *indexes;     /* of the trace's functions, in the catalog */
    uint32_t **inlined;    /* likewise for each run's `call_lines` */
    ARRAY(uint8_t) owners; /* enum code_owner, by the same index */
};

/* Adds all the functions that a path can have to the catalog, which the caller then names. */
void stacks_init(struct stacks *stacks, const struct trace *trace, struct catalog *catalog);
void stacks_deinit(struct stacks *stacks);

/* Every frame, down to the allocator's or the lock's own function. Empty for an unknown id. */
void stack_frames(const struct stacks *stacks, const struct run *run, uint32_t id, path_t *frames);
/* Makes a path of such frames. */
void path_of_frames(struct stacks *stacks, path_t *frames);
enum code_owner owner_of(struct stacks *stacks, uint32_t function);

#endif
