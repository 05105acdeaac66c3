#include "utils/trace/packed_fields.h"

#include "utils/base/digits.h"

static uint64_t put_number(bytes_t *text, enum conversion letter, unsigned size,
                           struct cursor *data)
{
    uint64_t value = cursor_fixed(data, size);
    unsigned spare_bits = 64 - 8 * size;

    if (letter == CONVERT_SIGNED)
        value = (int64_t)(value << spare_bits) >> spare_bits;
    if (letter == CONVERT_SIGNED && (int64_t)value < 0)
        put_digits(text, "-", -value, 10);
    else if (letter == CONVERT_SIGNED || letter == CONVERT_UNSIGNED)
        put_digits(text, "", value, 10);
    else if (value)
        put_digits(text, "0x", value, 16);
    else
        bytes_put_text(text, letter == CONVERT_POINTER ? "NULL" : "0");
    return value;
}

/* Carries out the conversion after a %, and moves on past it. True if it has a number. */
static bool convert(bytes_t *text, const char **pattern, struct cursor *data, int64_t *number)
{
    enum conversion letter = (unsigned char)*(*pattern)++;
    size_t size;

    switch (letter) {
    case CONVERT_SIGNED:
    case CONVERT_UNSIGNED:
    case CONVERT_HEX:
    case CONVERT_POINTER:
        size = *(*pattern)++ - '0';
        if (size < 1 || size > sizeof *number)
            break;
        *number = put_number(text, letter, size, data);
        return true;
    case CONVERT_NUMBER:
        if (!cursor_fixed(data, 1))
            return false;
        *number = cursor_word(data);
        return true;
    case CONVERT_TEXT:
        size = data->left ? strnlen((const char *)data->next, data->left) : 0;
        bytes_put(text, data->next, size);
        cursor_skip(data, size + 1);
        return false;
    case CONVERT_PERCENT:
        bytes_put_text(text, "%");
        return false;
    }
    return cursor_fail(data);
}

static struct field unpack_field(bytes_t *text, const struct pattern_entry *entry,
                                 struct cursor *data)
{
    struct field field = {.name = entry->name, .position = entry->position};
    bool gives_number = entry->has_number;

    text->count = 0;
    for (const char *next = entry->pattern; !data->failed;) {
        const char *percent = strchrnul(next, '%');
        int64_t number = 0;

        bytes_put(text, next, percent - next);
        if (!*percent)
            break;
        next = percent + 1;
        if (convert(text, &next, data, &number) && gives_number) {
            field.is_number = true;
            field.number = number;
        }
        gives_number = false;
    }
    field.is_number &= !data->failed;
    field.text = data->failed ? "?" : bytes_as_text(text);
    return field;
}

struct cursor unpack_fields(struct unpacked_fields *unpacked, const struct pattern_entry *patterns,
                            size_t count, struct cursor data)
{
    bytes_t *note = &unpacked->note;

    note->count = 0;
    for (size_t i = 0;; i++) {
        size_t before = note->count;

        if (i == count || patterns[i].id != patterns->id + i) {
            field_put(note, (struct field){.text = "?"});
            break;
        }
        field_put(note, unpack_field(&unpacked->text, &patterns[i], &data));
        if (!patterns[i].goes_on || note->count == before)
            break;
    }
    return cursor_over(note->items, note->count);
}

void unpacked_fields_deinit(struct unpacked_fields *unpacked)
{
    array_free(&unpacked->note);
    array_free(&unpacked->text);
}
