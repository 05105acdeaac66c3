/*
 * What a thread did with the heap and with locks. Each of the two has its own type of block, which
 * no filter of calls touches. The numbers are part of the format, which doc/format.md describes.
 *
 * Memory and locks are taken just before their events, and given up just after. So the order of
 * the times is the order in which threads had them.
 */
#ifndef FTR_UTILS_TRACE_RESOURCES_EVENT_H
#define FTR_UTILS_TRACE_RESOURCES_EVENT_H

#include "libmcount/abi/resources.h"
#include "utils/trace/format.h"

/* Of the facts that say what a run has recorded. Their names are these two. */
#define RESOURCES_TOPIC "resources"
#define RESOURCES_HEAP "heap"
#define RESOURCES_LOCKS "locks"

enum resource_column {
    COLUMN_IMAGE,
    COLUMN_KINDS,
    COLUMN_STEPS,
    COLUMN_ADDRESSES,
    COLUMN_STACKS,
    COLUMN_VALUES,
    RESOURCE_COLUMNS,
};

enum { MOST_RESOURCE_EVENTS = 1 << 15 }; /* in a block */

struct resource_event {
    uint64_t time_ns;
    uint64_t address;
    uint64_t value;
    uint32_t stack; /* the id of its innermost entry, or 0 */
    uint8_t kind;   /* enum resource_event_kind */
    uint8_t detail; /* an allocator's number, or enum lock_kind with LOCK_OF_PROCESSES */
    /* The reader fills these in. */
    uint32_t thread; /* in the trace */
    struct image_ids ids;
};

#endif
