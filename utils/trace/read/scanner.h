/*
 * Walks the block headers of a trace file in order. It steps over damage to the next intact
 * header, and leaves out blocks that do not belong to the run before them. Two scans of the same
 * bytes give the same blocks.
 */
#ifndef FTR_UTILS_TRACE_READ_SCANNER_H
#define FTR_UTILS_TRACE_READ_SCANNER_H

#include "utils/base/error.h"
#include "utils/trace/block.h"

struct block {
    uint64_t offset; /* of its header */
    uint32_t run;    /* counts the runs in the file, from 0 */
    struct block_header header;
};

static inline bool has_calls(const struct block *block)
{
    return block->header.type == BLOCK_CALLS || block->header.type == BLOCK_CONTINUATION;
}

static inline bool has_resource_events(const struct block *block)
{
    return block->header.type == BLOCK_HEAP || block->header.type == BLOCK_LOCKS;
}

struct damage {
    uint64_t places;
    uint64_t first_offset;
    bool cut_short; /* the file ends inside a block */
};

struct scanner {
    int descriptor;
    uint64_t size;
    uint64_t offset;
    uint32_t runs;
    struct block_header previous;
    struct damage damage;
    bool refused; /* a block is of a newer format or past a limit: see `refusal` */
    struct error refusal;
};

static inline struct scanner scanner_start(int descriptor, uint64_t size)
{
    return (struct scanner){.descriptor = descriptor, .size = size};
}

bool scanner_next(struct scanner *scanner, struct block *block);
void damage_add(struct damage *damage, uint64_t offset);

/* Whether the file starts as a trace of any version does. */
bool starts_as_trace(int descriptor);
/* The same, for a regular file. False if it cannot be opened. */
bool is_trace_file(const char *path);

#endif
