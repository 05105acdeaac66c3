#include "utils/base/bytes.h"

enum { LONGEST_VARINT = 10, MORE = 0x80 };

void bytes_put(bytes_t *bytes, const void *data, size_t size)
{
    if (size == 0)
        return;
    array_reserve(bytes, bytes->count + size);
    memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
}

void bytes_put_fixed(bytes_t *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *array_push(bytes) = value >> 8 * i;
}

void bytes_put_varint(bytes_t *bytes, uint64_t value)
{
    array_reserve(bytes, bytes->count + LONGEST_VARINT);
    for (; value >= MORE; value >>= 7)
        bytes->items[bytes->count++] = value | MORE;
    bytes->items[bytes->count++] = value;
}

void bytes_put_sized(bytes_t *bytes, const void *data, size_t size)
{
    bytes_put_varint(bytes, size);
    bytes_put(bytes, data, size);
}

struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    struct cursor part = cursor_over(cursor->next, size);

    if (cursor->failed || size > cursor->left) {
        cursor_fail(cursor);
        cursor_fail(&part);
    } else if (size) {
        cursor->next += size;
        cursor->left -= size;
    }
    return part;
}

struct cursor cursor_sized(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_varint(cursor));
}

uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    struct cursor part = cursor_take(cursor, size);
    uint64_t value = 0;

    for (size_t i = 0; i < part.left; i++)
        value |= (uint64_t)part.next[i] << 8 * i;
    return value;
}

uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (int i = 0; i < LONGEST_VARINT && cursor->left; i++) {
        uint8_t byte = *cursor->next++;

        cursor->left--;
        if (i == LONGEST_VARINT - 1 && byte > 1)
            break;
        value |= (uint64_t)(byte & ~MORE) << 7 * i;
        if (byte < MORE)
            return value;
    }
    return cursor_fail(cursor);
}
