/*
 * The blocks of one address space that have not been freed, in a hash table by address. Blocks of
 * different allocators can share an address, as a pool's first block does with its arena.
 */
#ifndef FTR_UTILS_ANALYSIS_HEAP_LIVE_BLOCKS_H
#define FTR_UTILS_ANALYSIS_HEAP_LIVE_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No address space is that large, so only damage gives more. */
#define LARGEST_BLOCK ((UINT64_C(1) << 54) - 1)

struct live_block {
    uint64_t address;
    uint64_t serial; /* allocations count from 1; 0 in a free slot */
    uint32_t stack;
    uint32_t path;
    uint64_t size : 54;
    uint64_t allocator : 8;
    uint64_t is_kept : 1;    /* by the filters */
    uint64_t is_counted : 1; /* and it was allocated within the range */
};

/* All zero is an empty one. */
struct live_blocks {
    struct live_block *slots;
    size_t capacity; /* a power of two */
    size_t count;
};

void live_blocks_deinit(struct live_blocks *blocks);
/* The slot for a new block, which the caller fills. It may hold that allocator's earlier block. */
struct live_block *live_blocks_claim(struct live_blocks *blocks, uint64_t address,
                                     uint8_t allocator);
/* Takes out the allocator's block at this address, or else another's. False if there is none. */
bool live_blocks_take(struct live_blocks *blocks, uint64_t address, uint8_t allocator,
                      struct live_block *taken);

#endif
