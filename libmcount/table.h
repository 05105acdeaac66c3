/*
 * An array that is mapped as it is needed, so that it takes little address space and lies outside
 * the segments that a garbage collector scans. Each piece is twice as large as the one before. An
 * item never moves, and starts as zeros. Growth takes no lock, and a fork cannot interrupt it
 * badly.
 */
#ifndef FTR_LIBMCOUNT_TABLE_H
#define FTR_LIBMCOUNT_TABLE_H

#include "cpu.h"
#include "libmcount/abi/pool.h"

#pragma GCC visibility push(hidden)

enum { MAX_PIECES = 24 };

struct table {
    char *pieces[MAX_PIECES];
    size_t shared_items; /* of the pool's array that it shows; 0 if it is private memory */
};

#define TABLE(type)                                                                                \
    union {                                                                                        \
        struct table any;                                                                          \
        __typeof__(type) *first;                                                                   \
    }

/* A pointer to an item, or null if there is no memory for it. */
#define table_item(table, index)                                                                   \
    ((__typeof__((table)->first))table_locate(&(table)->any, index, sizeof *(table)->first))

char *table_grow(struct table *table, unsigned piece, size_t item_size);
/* Shows an array of the pool, of which `mapped` items are at `start`: a first piece, or all. */
void table_share(struct table *table, char *start, size_t mapped, size_t items, size_t item_size);
/* Whether a shared mapping can be continued without its descriptor, as emulators may not allow. */
bool table_can_grow_from(void *mapping);

static inline size_t first_piece_items(size_t item_size)
{
    return item_size < ARCH_LARGEST_PAGE ? ARCH_LARGEST_PAGE / item_size : 1;
}

static inline size_t items_before_piece(unsigned piece, size_t item_size)
{
    return (first_piece_items(item_size) << piece) - first_piece_items(item_size);
}

static inline void *table_locate(struct table *table, uint32_t index, size_t item_size)
{
    unsigned piece = 63 - __builtin_clzll(index / first_piece_items(item_size) + 1);
    char *start = piece < MAX_PIECES ? shared_load(&table->pieces[piece]) : NULL;

    if (__builtin_expect(!start, 0) && !(start = table_grow(table, piece, item_size)))
        return NULL;
    return start + (index - items_before_piece(piece, item_size)) * item_size;
}

#pragma GCC visibility pop

#endif
