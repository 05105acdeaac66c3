#include "cmd/view/export/protobuf.h"

#include "utils/base/text.h"

void proto_end_long(bytes_t *out, size_t start)
{
    size_t size = out->count - start, length;
    uint8_t varint[2 * sizeof size];

    bytes_put_varint(out, size);
    length = out->count - start - size;
    memcpy(varint, out->items + start + size, length);
    memmove(out->items + start - 1 + length, out->items + start, size);
    memcpy(out->items + start - 1, varint, length);
    out->count--;
}

void proto_text(bytes_t *out, unsigned field, const char *text)
{
    AUTO_FREE char *printable = printable_text(text);

    proto_varint(out, field << WIRE_BITS | WIRE_SIZED);
    bytes_put_sized(out, printable, strlen(printable));
}
