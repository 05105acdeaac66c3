/* Where a value is, byte by byte, so that a value in pieces or partly known needs no special case.
 */
#ifndef FTR_UTILS_SYMBOL_PLACEMENT_H
#define FTR_UTILS_SYMBOL_PLACEMENT_H

#include <stdbool.h>
#include <stdint.h>

/* No more of a value than this is shown. */
enum { MOST_VALUE_BYTES = 64 };

enum origin_kind {
    ORIGIN_UNKNOWN,
    ORIGIN_CONSTANT, /* `offset` is the byte */
    ORIGIN_ADDRESS,  /* byte `base` of where the function's address plus `offset` is loaded */
    ORIGIN_REGISTER, /* byte `offset` of register `base`, by its DWARF number */
    ORIGIN_STACK,    /* at `offset` from the canonical frame address */
    ORIGIN_MEMORY,   /* at `offset` from where register `base` points */
};

struct origin {
    uint8_t kind;
    uint8_t base;
    int32_t offset;
};

/* All zero is an unknown one. */
struct placement {
    bool indirect; /* the bytes are those of the value's address */
    struct origin bytes[MOST_VALUE_BYTES];
};

static inline bool same_origin(struct origin a, struct origin b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

/* Says that `size` bytes from `at` on lie one after the other from `first`. */
static inline void place_bytes(struct placement *placement, uint64_t at, uint64_t size,
                               struct origin first)
{
    for (; size && at < MOST_VALUE_BYTES; size--, first.offset++)
        placement->bytes[at++] = first;
}

static inline bool is_placed(const struct placement *placement)
{
    for (int at = 0; at < MOST_VALUE_BYTES; at++)
        if (placement->bytes[at].kind != ORIGIN_UNKNOWN)
            return true;
    return false;
}

#endif
