#include "cmd/view/export/protobuf.h"

#include "utils/base/text.h"

void proto_end_long(bytes_t *out, size_t start)
{
    size_t size = out->count - start;
    uint8_t varint[LONGEST_VARINT];
    size_t length = store_varint(varint, size) - varint;

    /* proto_begin left one byte for the size. */
    array_extend(out, out->count + length - 1);
    memmove(out->items + start - 1 + length, out->items + start, size);
    memcpy(out->items + start - 1, varint, length);
}

void proto_text(bytes_t *out, unsigned field, const char *text)
{
    AUTO_FREE char *printable = printable_text(text);

    bytes_put_varint(out, field << WIRE_BITS | WIRE_SIZED);
    bytes_put_sized(out, printable, strlen(printable));
}

void proto_fixed(bytes_t *out, unsigned field, uint64_t value)
{
    bytes_put_varint(out, field << WIRE_BITS | WIRE_FIXED);
    bytes_put_fixed(out, value, sizeof value);
}
