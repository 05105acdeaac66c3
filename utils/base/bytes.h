/*
 * Writing bytes, and reading them back through a checked cursor. Fixed-size numbers are
 * little-endian, and varints are unsigned LEB128; a signed one has its sign in the lowest bit
 * (zigzag). A read past the end gives zero and marks the cursor as failed for good, so a parser
 * checks once, at the end.
 */
#ifndef FTR_UTILS_BASE_BYTES_H
#define FTR_UTILS_BASE_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>

#include "utils/base/array.h"

typedef ARRAY(uint8_t) bytes_t;

void bytes_put(bytes_t *bytes, const void *data, size_t size);
void bytes_put_fixed(bytes_t *bytes, uint64_t value, size_t size);
/* A varint of the size, then the data. */
void bytes_put_sized(bytes_t *bytes, const void *data, size_t size);
/* Without its NUL. */
void bytes_put_text(bytes_t *bytes, const char *text);
/* The next item of a list, after the separator unless the list is empty. */
void bytes_put_item(bytes_t *list, const char *separator, const char *item);
/* Puts a NUL after the bytes, without counting it. Freeing the result frees them. */
NEVER_NULL char *bytes_as_text(bytes_t *bytes);

enum { VARINT_MORE = 0x80, LONGEST_VARINT = 10 };

/* Gives its end. */
static inline uint8_t *store_varint(uint8_t *to, uint64_t value)
{
    for (; value >= VARINT_MORE; value >>= 7)
        *to++ = value | VARINT_MORE;
    *to = value;
    return to + 1;
}

void bytes_put_long_varint(bytes_t *bytes, uint64_t value);

static inline void bytes_put_varint(bytes_t *bytes, uint64_t value)
{
    if (likely(value < VARINT_MORE && bytes->items && bytes->count < bytes->capacity))
        bytes->items[bytes->count++] = value;
    else
        bytes_put_long_varint(bytes, value);
}

static inline uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ -(uint64_t)(value < 0);
}

static inline int64_t unzigzag(uint64_t folded)
{
    return folded >> 1 ^ -(folded & 1);
}

static inline void bytes_put_signed(bytes_t *bytes, int64_t value)
{
    bytes_put_varint(bytes, zigzag(value));
}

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

ALWAYS_INLINE void cursor_skip(struct cursor *cursor, uint64_t size)
{
    if (unlikely(size > cursor->left)) {
        cursor_fail(cursor);
    } else if (size) {
        cursor->next += size;
        cursor->left -= size;
    }
}

/* A cursor over the next `size` bytes, which this one then skips. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    struct cursor part = cursor_over(cursor->next, size);

    if (unlikely(cursor->failed || size > cursor->left)) {
        cursor_fail(cursor);
        cursor_fail(&part);
    } else {
        cursor_skip(cursor, size);
    }
    return part;
}

struct cursor cursor_sized(struct cursor *cursor);

/* Of at most 8 bytes. */
ALWAYS_INLINE uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;

    if (likely(size && size <= cursor->left))
        memcpy(&value, cursor->next, MIN(size, sizeof value));
    cursor_skip(cursor, size);
    return le64toh(value);
}

ALWAYS_INLINE uint64_t cursor_word(struct cursor *cursor)
{
    return cursor_fixed(cursor, sizeof(uint64_t));
}

uint64_t cursor_long_varint(struct cursor *cursor);

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    if (unlikely(!cursor->left || *cursor->next >= VARINT_MORE))
        return cursor_long_varint(cursor);
    cursor->left--;
    return *cursor->next++;
}

static inline int64_t cursor_signed(struct cursor *cursor)
{
    return unzigzag(cursor_varint(cursor));
}

/* These are for the caller to free. All that is left, up to any NUL. */
NEVER_NULL char *cursor_text(struct cursor cursor);
/* The same, and moves past that NUL. It fails if there is none. */
NEVER_NULL char *cursor_take_text(struct cursor *cursor);
/* All that is left, as two hexadecimal digits a byte. */
NEVER_NULL char *cursor_hex(struct cursor cursor);
/* The next line without its end, or null after the last. */
char *cursor_line(struct cursor *cursor);

#endif
