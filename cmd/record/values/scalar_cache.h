/* What a packing gave for a scalar. Most that need printing are enums and the like, of few values.
 */
#ifndef FTR_CMD_RECORD_VALUES_SCALAR_CACHE_H
#define FTR_CMD_RECORD_VALUES_SCALAR_CACHE_H

#include "cmd/record/values/form.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum { SCALAR_CACHE_BITS = 11 };

struct scalar_key {
    uint64_t leaf; /* its number, from 1 */
    uint64_t value;
};

struct packed_scalar {
    struct scalar_key key;
    uint8_t bytes[47];
    uint8_t size;
};

/* The packing must have a size. */
ALWAYS_INLINE struct scalar_key scalar_key(const struct packing *packing, uint64_t first_leaf,
                                           const uint8_t *from)
{
    uint64_t word;

    memcpy(&word, from, sizeof word);
    return (struct scalar_key){first_leaf + packing->leaf,
                               word >> packing->shift & UINT64_MAX >> (64 - packing->size)};
}

ALWAYS_INLINE struct packed_scalar *cached_scalar(struct packed_scalar *cache,
                                                  struct scalar_key key)
{
    return &cache[(key.value + (key.leaf << 8)) * GOLDEN_RATIO >> (64 - SCALAR_CACHE_BITS)];
}

ALWAYS_INLINE bool has_key(const struct packed_scalar *cached, struct scalar_key key)
{
    return cached->key.leaf == key.leaf && cached->key.value == key.value;
}

#endif
