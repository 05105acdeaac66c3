#include "utils/base/bytes.h"

#include <stdio.h>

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

void bytes_put_long_varint(bytes_t *bytes, uint64_t value)
{
    array_reserve(bytes, bytes->count + LONGEST_VARINT);
    bytes->count = store_varint(bytes->items + bytes->count, value) - bytes->items;
}

void bytes_put_sized(bytes_t *bytes, const void *data, size_t size)
{
    bytes_put_varint(bytes, size);
    bytes_put(bytes, data, size);
}

void bytes_put_text(bytes_t *bytes, const char *text)
{
    bytes_put(bytes, text, strlen(text));
}

void bytes_put_item(bytes_t *list, const char *separator, const char *item)
{
    bytes_put_text(list, list->count ? separator : "");
    bytes_put_text(list, item);
}

char *bytes_as_text(bytes_t *bytes)
{
    array_reserve(bytes, bytes->count + 1);
    bytes->items[bytes->count] = '\0';
    return (char *)bytes->items;
}

struct cursor cursor_sized(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_varint(cursor));
}

uint64_t cursor_long_varint(struct cursor *cursor)
{
    uint64_t value = 0;

    for (int i = 0; i < LONGEST_VARINT && cursor->left; i++) {
        uint8_t byte = *cursor->next++;

        cursor->left--;
        if (i == LONGEST_VARINT - 1 && byte > 1)
            break;
        value |= (uint64_t)(byte & ~VARINT_MORE) << 7 * i;
        if (byte < VARINT_MORE)
            return value;
    }
    return cursor_fail(cursor);
}

char *cursor_text(struct cursor cursor)
{
    return copy_prefix(cursor.left ? (const char *)cursor.next : "", cursor.left);
}

char *cursor_take_text(struct cursor *cursor)
{
    char *text = cursor_text(*cursor);

    cursor_skip(cursor, strlen(text) + 1);
    return text;
}

char *cursor_hex(struct cursor cursor)
{
    char *text = allocate(2 * cursor.left + 1, 1);

    for (size_t i = 0; i < cursor.left; i++)
        sprintf(text + 2 * i, "%02x", cursor.next[i]);
    return text;
}

char *cursor_line(struct cursor *cursor)
{
    const uint8_t *end;
    struct cursor line;

    if (!cursor->left)
        return NULL;
    end = memchr(cursor->next, '\n', cursor->left);
    line = cursor_take(cursor, end ? (size_t)(end - cursor->next) : cursor->left);
    cursor_skip(cursor, end != NULL);
    return cursor_text(line);
}
