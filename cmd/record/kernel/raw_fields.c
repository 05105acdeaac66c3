#include "cmd/record/kernel/raw_fields.h"

#include <inttypes.h>

#include "utils/trace/note.h"

static struct cursor part_of(struct cursor record, size_t offset, size_t size)
{
    cursor_skip(&record, offset);
    return cursor_take(&record, size);
}

static int64_t take_number(struct cursor *bytes, size_t size, bool is_signed)
{
    int unused_bits = 8 * (sizeof(uint64_t) - size);
    uint64_t number;

    if (!size || size > sizeof number)
        return cursor_fail(bytes);
    number = cursor_fixed(bytes, size);
    return is_signed ? (int64_t)(number << unused_bits) >> unused_bits : (int64_t)number;
}

int64_t raw_number(const struct tep_format_field *field, struct cursor record)
{
    if (!field)
        return 0;
    cursor_skip(&record, field->offset);
    return take_number(&record, field->size, field->flags & TEP_FIELD_IS_SIGNED);
}

/* A field of varying size holds the size and the place of its data. One of no size is the rest. */
static struct cursor data_of(const struct tep_format_field *field, struct cursor record)
{
    uint32_t location = raw_number(field, record);

    if (field->flags & TEP_FIELD_IS_DYNAMIC)
        return part_of(record,
                       (uint16_t)location +
                           (field->flags & TEP_FIELD_IS_RELATIVE ? field->offset + field->size : 0),
                       location >> 16);
    return part_of(record, field->offset,
                   field->size ? (size_t)field->size : record.left - field->offset);
}

char *raw_text(const struct tep_format_field *field, struct cursor record)
{
    return cursor_text(data_of(field, record));
}

/* libtraceevent takes an array of any kind of byte for a string. */
static bool is_text(const struct tep_format_field *field)
{
    return field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char") &&
           !strstr(field->type, "unsigned");
}

static char *array_text(const struct tep_format_field *field, struct cursor record)
{
    struct cursor data = data_of(field, record);
    size_t size =
        field->elementsize && field->elementsize <= sizeof(uint64_t) ? field->elementsize : 1;
    bytes_t text = {0};

    bytes_put(&text, "[", 1);
    while (data.left >= size) {
        AUTO_FREE char *item = format_text(size == 1 ? "%s%" PRIu64 : "%s%#" PRIx64,
                                           text.count > 1 ? " " : "", cursor_fixed(&data, size));

        bytes_put_text(&text, item);
    }
    bytes_put_text(&text, "]");
    return bytes_as_text(&text);
}

static char *number_text(const struct tep_format_field *field, int64_t number,
                         struct kernel_names *names)
{
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;
    struct kernel_symbol *function = is_signed ? NULL : names_find_function(names, number);

    if (function)
        return function->address == (uint64_t)number
                   ? copy_text(function->name)
                   : format_text("%s+0x%" PRIx64, function->name, number - function->address);
    /* An unsigned long that is this large is an address or a set of bits. */
    if (field->flags & TEP_FIELD_IS_POINTER ||
        (!is_signed && field->flags & TEP_FIELD_IS_LONG && (uint64_t)number > UINT32_MAX))
        return format_text("0x%" PRIx64, number);
    return format_text(is_signed ? "%" PRId64 : "%" PRIu64, number);
}

void raw_fields_put(bytes_t *note, const struct tep_event *format, struct cursor record,
                    struct kernel_names *names)
{
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next) {
        bool is_number = !(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) &&
                         field->size <= (int)sizeof(uint64_t);
        int64_t number = is_number ? raw_number(field, record) : 0;
        AUTO_FREE char *text = is_number        ? number_text(field, number, names)
                               : is_text(field) ? raw_text(field, record)
                                                : array_text(field, record);

        field_put(note,
                  (struct field){
                      .name = field->name, .text = text, .is_number = is_number, .number = number});
    }
}
