/* Writes protocol buffers. A message is built in place, and gets its size when it is ended. */
#ifndef FTR_CMD_VIEW_EXPORT_PROTOBUF_H
#define FTR_CMD_VIEW_EXPORT_PROTOBUF_H

#include "utils/base/bytes.h"

enum { WIRE_VARINT = 0, WIRE_FIXED = 1, WIRE_SIZED = 2, WIRE_BITS = 3, ONE_BYTE_VARINTS = 128 };

/* For a hot loop that has reserved the room. Returns the end. */
ALWAYS_INLINE uint8_t *proto_number_at(uint8_t *end, unsigned small_field, uint64_t value)
{
    *end = small_field << WIRE_BITS | WIRE_VARINT;
    return store_varint(end + 1, value);
}

/* Likewise. The caller puts the size, under 128, in the byte before the result. */
ALWAYS_INLINE uint8_t *proto_begin_at(uint8_t *end, unsigned small_field)
{
    *end = small_field << WIRE_BITS | WIRE_SIZED;
    return end + 2;
}

ALWAYS_INLINE void proto_number(bytes_t *out, unsigned field, uint64_t value)
{
    bytes_put_varint(out, field << WIRE_BITS | WIRE_VARINT);
    bytes_put_varint(out, value);
}

/* The result is for proto_end. */
ALWAYS_INLINE size_t proto_begin(bytes_t *out, unsigned field)
{
    bytes_put_varint(out, field << WIRE_BITS | WIRE_SIZED);
    bytes_put_varint(out, 0);
    return out->count;
}

void proto_end_long(bytes_t *out, size_t start);

ALWAYS_INLINE void proto_end(bytes_t *out, size_t start)
{
    if (likely(out->count - start < ONE_BYTE_VARINTS))
        out->items[start - 1] = out->count - start;
    else
        proto_end_long(out, start);
}

void proto_fixed(bytes_t *out, unsigned field, uint64_t value);
/* Made printable, since a string must be UTF-8 and some viewers run in a terminal. */
void proto_text(bytes_t *out, unsigned field, const char *text);

#endif
