/*
 * An array that is mapped as it is needed, so that it takes little address space and lies outside
 * the segments that a garbage collector scans. Each piece is twice as large as the one before. An
 * item never moves, and starts as zeros. Growth takes no lock, and a fork cannot interrupt it
 * badly.
 */
#ifndef FTR_LIBMCOUNT_BASE_LAZY_ARRAY_H
#define FTR_LIBMCOUNT_BASE_LAZY_ARRAY_H

#include "cpu.h"
#include "libmcount/abi/pool.h"

#pragma GCC visibility push(hidden)

enum { MAX_PIECES = 24 };

struct lazy_array {
    char *pieces[MAX_PIECES];
    size_t shared_items; /* of the pool's array that it shows; 0 if it is private memory */
};

#define LAZY_ARRAY(type)                                                                           \
    union {                                                                                        \
        struct lazy_array any;                                                                     \
        __typeof__(type) *first;                                                                   \
    }

/* A pointer to an item, or null if there is no memory for it. */
#define lazy_item(array, index)                                                                    \
    ((__typeof__((array)->first))lazy_locate(&(array)->any, index, sizeof *(array)->first))

/* Zeroed memory, or null. */
void *map_private(size_t size);
char *lazy_grow(struct lazy_array *array, unsigned piece, size_t item_size);
/* Shows an array of the pool, of which `mapped` items are at `start`: a first piece, or all. */
void lazy_share(struct lazy_array *array, char *start, size_t mapped, size_t items,
                size_t item_size);
/* Whether a shared mapping can be continued without its descriptor, as emulators may not allow. */
bool lazy_can_grow_from(void *mapping);

static inline size_t first_piece_items(size_t item_size)
{
    return item_size < ARCH_LARGEST_PAGE ? ARCH_LARGEST_PAGE / item_size : 1;
}

static inline size_t items_before_piece(unsigned piece, size_t item_size)
{
    return (first_piece_items(item_size) << piece) - first_piece_items(item_size);
}

static inline void *lazy_locate(struct lazy_array *array, uint32_t index, size_t item_size)
{
    char *start = shared_load(&array->pieces[0]);
    unsigned piece;

    /* A branch, so that a hook need not wait for the arithmetic below. */
    if (__builtin_expect(start && index < first_piece_items(item_size), 1))
        return start + index * item_size;
    piece = 63 - __builtin_clzll(index / first_piece_items(item_size) + 1);
    start = piece < MAX_PIECES ? shared_load(&array->pieces[piece]) : NULL;
    if (__builtin_expect(!start, 0) && !(start = lazy_grow(array, piece, item_size)))
        return NULL;
    return start + (index - items_before_piece(piece, item_size)) * item_size;
}

#pragma GCC visibility pop

#endif
