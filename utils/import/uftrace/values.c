#include "utils/import/uftrace/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "utils/base/units.h"
#include "utils/trace/note.h"

/* Nothing says whether such a register held an int or a long, so only these are taken as an int. */
enum { LEAST_GUESSED_INT = -65536, VALUE_TEXT_SIZE = 512 };

static void skip_padding(struct cursor *cursor, size_t size, size_t unit)
{
    cursor_skip(cursor, -size & (unit - 1));
}

static bool is_text(const struct uftrace_value_spec *spec)
{
    return spec->format == 's' || spec->format == 'S';
}

static void put_quoted(char *out, struct cursor text, char quote)
{
    static const char controls[] = "\n\t\r\\", letters[] = "ntr\\";
    char *end = out + VALUE_TEXT_SIZE - sizeof "\\x00\"...";

    *out++ = quote;
    while (text.left && out < end) {
        uint8_t byte = cursor_fixed(&text, 1);
        const char *control = byte ? strchr(controls, byte) : NULL;

        if (control || byte == (uint8_t)quote)
            out += sprintf(out, "\\%c", control ? letters[control - controls] : quote);
        else if (byte < ' ' || (quote == '\'' && byte > '~'))
            out += sprintf(out, "\\x%02x", byte);
        else
            *out++ = byte;
    }
    sprintf(out, "%c%s", quote, text.left ? "..." : "");
}

/* x87's format, worked out here so that it reads the same on any machine. */
static double extended_value(struct cursor data)
{
    const int bias = 16383, no_number = 0x7fff;
    uint64_t digits = cursor_fixed(&data, 8);
    int top = cursor_fixed(&data, 2), exponent = top & no_number;
    double value = exponent != no_number ? ldexp(digits, exponent - bias - 63)
                   : digits << 1         ? NAN
                                         : INFINITY;

    return top == exponent ? value : -value;
}

static void put_real(char *out, struct cursor data)
{
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } value;

    if (data.left > sizeof value) {
        sprintf(out, "%.15g", extended_value(data));
    } else if (data.left == sizeof value.narrow) {
        value.bits = cursor_fixed(&data, data.left);
        sprintf(out, "%.7g", value.narrow);
    } else {
        value.bits = cursor_fixed(&data, data.left);
        sprintf(out, "%.15g", value.wide);
    }
}

struct uftrace_enumerator {
    const char *name;
    int length;
    int64_t value;
};

/* `enumerator` holds the one before, or the value -1. */
static bool next_enumerator(const char **list, struct uftrace_enumerator *enumerator)
{
    const char *rest = *list + strspn(*list, ", ");

    enumerator->name = rest;
    enumerator->length = strcspn(rest, " =,}");
    rest += enumerator->length;
    rest += strspn(rest, " ");
    enumerator->value =
        *rest == '=' ? strtoull(rest + 1, NULL, 0) : enumerator->value + UINT64_C(1);
    *list = rest + strcspn(rest, ",}");
    return enumerator->length;
}

/* Its name, or the names of single bits that add up to it. */
static bool put_enum(char *out, const char *enumerators, uint32_t value)
{
    struct uftrace_enumerator each = {.value = -1};
    uint32_t bits_left = value;
    size_t length = 0;

    while (next_enumerator(&enumerators, &each)) {
        uint32_t bits = each.value;

        if (bits == value)
            return snprintf(out, VALUE_TEXT_SIZE, "%.*s", each.length, each.name);
        if (__builtin_popcount(bits) == 1 && bits & bits_left &&
            length + each.length + 2 <= VALUE_TEXT_SIZE) {
            length += sprintf(out + length, "%s%.*s", length ? "|" : "", each.length, each.name);
            bits_left &= ~bits;
        }
    }
    return length && !bits_left;
}

static void put_integer(char *out, const struct uftrace_value_spec *spec, uint64_t bits,
                        struct field *field)
{
    int unused = (64 - 8 * MIN(spec->size, 8)) % 64;
    int64_t number = (int64_t)(bits << unused) >> unused;
    bool is_unsigned = spec->format && strchr("uxop", spec->format);
    bool is_untyped = !spec->format || spec->format == 'e';

    if (is_untyped && bits <= UINT32_MAX && (int32_t)bits >= LEAST_GUESSED_INT)
        number = spec->size == 8 ? (int32_t)bits : number;
    field->is_number = true;
    field->number = is_unsigned ? (int64_t)bits : number;
    if (spec->enumerators && put_enum(out, spec->enumerators, bits))
        return;
    if (spec->format == 'p' && !bits)
        sprintf(out, "NULL");
    else if (spec->format == 'o')
        sprintf(out, "%#" PRIo64, bits);
    else if (spec->format == 'x' || spec->format == 'p' ||
             (is_untyped && number != (int32_t)number))
        sprintf(out, "0x%" PRIx64, bits);
    else if (is_unsigned || number >= 0)
        *put_number(out, field->number, 0, ' ') = '\0';
    else
        sprintf(out, "%" PRId64, number);
}

static void put_value(bytes_t *note, const struct uftrace_value_spec *spec, struct cursor data)
{
    char text[VALUE_TEXT_SIZE];
    struct field field = {
        .name = spec->name[0] == 'r' ? "" : spec->name, .text = text, .position = spec->position};

    if (spec->format == 't') {
        field.text = "{...}";
    } else if (spec->format == 'f') {
        put_real(text, data);
    } else if (spec->format == 'c') {
        put_quoted(text, cursor_take(&data, 1), '\'');
    } else if (!is_text(spec)) {
        put_integer(text, spec, cursor_fixed(&data, MIN(data.left, 8)), &field);
    } else {
        put_quoted(text, data, '"');
        /* That is how uftrace saves a null pointer. */
        if (same_text(text, "\"NULL\""))
            field.text = "NULL";
    }
    field_put(note, field);
}

void uftrace_read_values(struct cursor *records, const value_specs_t *specs, bytes_t *note)
{
    size_t start = records->left;

    array_for_each(spec, specs) {
        struct cursor data =
            cursor_take(records, is_text(spec) ? cursor_fixed(records, 2) : spec->size);

        skip_padding(records, start - records->left, 4);
        if (note)
            put_value(note, spec, data);
    }
    skip_padding(records, start - records->left, 8);
}

size_t uftrace_fixed_size(const value_specs_t *specs)
{
    size_t size = 0;

    array_for_each(spec, specs) {
        if (is_text(spec))
            return 0;
        size += roundup(spec->size, 4);
    }
    return roundup(size, 8);
}

struct cursor uftrace_take_event_data(struct cursor *records)
{
    struct cursor data = cursor_take(records, cursor_fixed(records, 2));

    skip_padding(records, 2 + data.left, 8);
    return data;
}

bool uftrace_read_event(uint64_t id, struct cursor data, bytes_t *note)
{
    static const struct event {
        uint64_t id;
        const char *name;
        size_t value_size;
        const char *values[4];
    } events[] = {
        {100001, "read:proc/statm", 8, {"vmsize_kb", "vmrss_kb", "shared_kb"}},
        {100002, "read:page-fault", 8, {"major", "minor"}},
        {100003, "diff:proc/statm", 8, {"vmsize_kb", "vmrss_kb", "shared_kb"}},
        {100004, "diff:page-fault", 8, {"major", "minor"}},
        {100011, "watch:cpu", 4, {"cpu"}},
    };

    for (const struct event *event = events; event < events + COUNT_OF(events); event++) {
        if (event->id != id)
            continue;
        field_put(note, (struct field){.name = "", .text = event->name});
        for (const char *const *name = event->values; *name; name++) {
            int64_t number = cursor_fixed(&data, event->value_size);
            struct number_text text;

            sprintf(text.text, "%" PRId64, number);
            field_put(note, (struct field){*name, text.text, 0, true, number});
        }
        return !data.failed && !data.left;
    }
    return false;
}
