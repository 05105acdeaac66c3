#include "utils/analysis/heap/live_blocks.h"

#include "utils/base/memory.h"

enum { FIRST_CAPACITY = 16 };

void live_blocks_deinit(struct live_blocks *blocks)
{
    free(blocks->slots);
    *blocks = (struct live_blocks){0};
}

/* Allocators give addresses at even steps, which one multiplication would leave in clusters. */
static size_t home_of(const struct live_blocks *blocks, uint64_t address)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = address * odd;

    return (mixed ^ mixed >> 32) * odd >> (64 - __builtin_ctzll(blocks->capacity));
}

static size_t next_slot(const struct live_blocks *blocks, size_t slot)
{
    return (slot + 1) & (blocks->capacity - 1);
}

static struct live_block *find_slot(const struct live_blocks *blocks, uint64_t address,
                                    uint8_t allocator)
{
    for (size_t slot = home_of(blocks, address);; slot = next_slot(blocks, slot)) {
        struct live_block *block = &blocks->slots[slot];

        if (!block->serial || (block->address == address && block->allocator == allocator))
            return block;
    }
}

static void grow(struct live_blocks *blocks)
{
    struct live_blocks old = *blocks;

    blocks->capacity = 2 * old.capacity ?: FIRST_CAPACITY;
    blocks->slots = allocate(blocks->capacity, sizeof *blocks->slots);
    for (size_t slot = 0; slot < old.capacity; slot++)
        if (old.slots[slot].serial)
            *find_slot(blocks, old.slots[slot].address, old.slots[slot].allocator) =
                old.slots[slot];
    free(old.slots);
}

struct live_block *live_blocks_claim(struct live_blocks *blocks, uint64_t address,
                                     uint8_t allocator)
{
    struct live_block *block;

    if (unlikely(blocks->count >= blocks->capacity / 4 * 3))
        grow(blocks);
    block = find_slot(blocks, address, allocator);
    blocks->count += !block->serial;
    return block;
}

/* A search ends at a free slot, so each later block that was pushed past this one moves up. */
static void free_slot(struct live_blocks *blocks, size_t hole)
{
    size_t mask = blocks->capacity - 1;

    for (size_t slot = next_slot(blocks, hole); blocks->slots[slot].serial;
         slot = next_slot(blocks, slot)) {
        if (((slot - home_of(blocks, blocks->slots[slot].address)) & mask) >=
            ((slot - hole) & mask)) {
            blocks->slots[hole] = blocks->slots[slot];
            hole = slot;
        }
    }
    blocks->slots[hole].serial = 0;
    blocks->count--;
}

bool live_blocks_take(struct live_blocks *blocks, uint64_t address, uint8_t allocator,
                      struct live_block *taken)
{
    struct live_block *found = NULL;

    if (!blocks->count)
        return false;
    for (size_t slot = home_of(blocks, address); blocks->slots[slot].serial;
         slot = next_slot(blocks, slot)) {
        if (blocks->slots[slot].address != address)
            continue;
        found = &blocks->slots[slot];
        if (found->allocator == allocator)
            break;
    }
    if (found) {
        *taken = *found;
        free_slot(blocks, found - blocks->slots);
    }
    return found;
}
