/*
 * Writing bytes, and reading them back through a checked cursor. Fixed-size numbers are
 * little-endian, and varints are unsigned LEB128. A read past the end gives zero and marks the
 * cursor as failed for good, so a parser checks once, at the end.
 */
#ifndef FTR_UTILS_BASE_BYTES_H
#define FTR_UTILS_BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>

#include "utils/base/array.h"

typedef ARRAY(uint8_t) bytes_t;

void bytes_put(bytes_t *bytes, const void *data, size_t size);
void bytes_put_fixed(bytes_t *bytes, uint64_t value, size_t size);
void bytes_put_varint(bytes_t *bytes, uint64_t value);
/* A varint of the size, then the data. */
void bytes_put_sized(bytes_t *bytes, const void *data, size_t size);

struct cursor {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){data, size, false};
}

static inline uint64_t cursor_fail(struct cursor *cursor)
{
    cursor->left = 0;
    cursor->failed = true;
    return 0;
}

/* A cursor over the next `size` bytes, which this one then skips. */
struct cursor cursor_take(struct cursor *cursor, uint64_t size);
struct cursor cursor_sized(struct cursor *cursor);
uint64_t cursor_fixed(struct cursor *cursor, size_t size);
uint64_t cursor_varint(struct cursor *cursor);

#endif
