#include "cmd/record/values/fields.h"

#include <float.h>

#include "cmd/record/values/scalar_text.h"
#include "utils/trace/note.h"

enum { MOST_MEMBERS = 16, MOST_ALTERNATIVES = 2 };
/* The rest of an x87 long double is padding. */
enum { LONG_DOUBLE_BITS = LDBL_MANT_DIG == 64 ? 80 : 128 };

struct item {
    const uint8_t *bytes;
    uint16_t size;
    bool is_there;
    bool is_cut;
};

struct printer {
    const struct field_writer *writer;
    const struct capture *capture;
    struct item items[MAX_CAPTURE_STEPS];
    bytes_t *out;
    int members_left;
    bool in_union;
    struct field *field; /* gets the first number, unless that is a member */
};

/* A part of a value. */
struct part {
    const struct type *type;
    const struct layout *layout;
    uint64_t bit_offset;
    uint64_t bit_size; /* 0 for all of the type */
    int depth;
};

static void put_part(struct printer *printer, struct part part);

static void read_items(struct printer *printer, struct cursor payload, size_t count)
{
    for (size_t i = 0; i < printer->capture->steps.count; i++) {
        const struct capture_step *step = &printer->capture->steps.items[i];
        unsigned head = cursor_fixed(&payload, ITEM_HEAD_SIZE);
        struct cursor bytes = cursor_take(&payload, head & ITEM_SIZE_MASK);
        bool is_text = step->kind == CAPTURE_TEXT || step->kind == CAPTURE_COUNTED;
        bool fits = is_text ? bytes.left <= step->size : bytes.left == step->size;

        printer->items[i] = (struct item){
            bytes.next, bytes.left, i < count && fits && !payload.failed && !(head & ITEM_FAILED),
            head & ITEM_CUT};
    }
}

/* -1 if it is not known. */
static int read_byte(const struct printer *printer, const struct layout *layout, uint64_t offset)
{
    struct item_word place;

    if (offset >= MOST_VALUE_BYTES)
        return -1;
    place = layout->bytes[offset];
    if (place.item >= MAX_CAPTURE_STEPS)
        return place.item == BYTE_CONSTANT ? place.at : -1;
    return printer->items[place.item].is_there ? printer->items[place.item].bytes[place.at] : -1;
}

/* The usual case: whole bytes, side by side in one item. */
static bool read_word(const struct printer *printer, struct part part, uint64_t *word)
{
    uint64_t offset = part.bit_offset / 8, size = part.type->size;
    const struct item_word *places = &part.layout->bytes[MIN(offset, MOST_VALUE_BYTES - 1)];
    const struct item *item = &printer->items[MIN(places->item, MAX_CAPTURE_STEPS - 1)];

    if (part.bit_size || size > sizeof *word || offset + size > MOST_VALUE_BYTES ||
        places->item >= MAX_CAPTURE_STEPS || !item->is_there)
        return false;
    *word = 0;
    for (size_t i = 0; i < size; i++) {
        if (places[i].item != places->item)
            return false;
        *word |= (uint64_t)item->bytes[places[i].at] << 8 * i;
    }
    return true;
}

static bool read_scalar(const struct printer *printer, struct part part, wide_t *value)
{
    unsigned bits = part.bit_size ?: 8 * MIN(part.type->size, sizeof *value);
    unsigned shift = part.bit_offset % 8;
    uint64_t word;

    if (read_word(printer, part, &word)) {
        *value = widen(part.type, word, bits);
        return true;
    }
    if (part.type->kind == TYPE_LONG_DOUBLE)
        bits = LONG_DOUBLE_BITS;
    *value = 0;
    for (unsigned done = 0; done < shift + bits; done += 8) {
        int byte = read_byte(printer, part.layout, (part.bit_offset + done) / 8);

        if (byte < 0)
            return false;
        *value |= done ? (wide_t)byte << (done - shift) : (wide_t)byte >> shift;
    }
    *value = widen(part.type, *value, bits);
    return true;
}

static const struct item *item_of(const struct printer *printer, struct capture_step step)
{
    int found = step.kind && !printer->in_union ? capture_find(printer->capture, step) : -1;

    return found >= 0 && printer->items[found].is_there ? &printer->items[found] : NULL;
}

static void put_item(struct printer *printer, const struct item *item, const struct type *type)
{
    struct layout layout = layout_of_item(item - printer->items, item->size);

    put_part(printer, (struct part){.type = type, .layout = &layout});
}

static const char *function_name(const struct printer *printer, const struct item *item)
{
    struct code_place place;

    memcpy(&place, item->bytes, sizeof place);
    return printer->writer->name_function(printer->writer->context, place);
}

/* Where nothing could be read behind a pointer, its address is all that is shown. */
static void put_leaf(struct printer *printer, struct part part, struct capture_step behind)
{
    const struct item *item = item_of(printer, behind);
    const struct type *type = part.type;
    const char *name = item && behind.kind == CAPTURE_CODE ? function_name(printer, item) : NULL;
    wide_t value;

    if (item && type->kind == TYPE_REFERENCE && type->target->kind != TYPE_STRUCT) {
        put_item(printer, item, type->target);
        return;
    }
    if (type->kind == TYPE_UNKNOWN || !read_scalar(printer, part, &value)) {
        put_word(printer->out, "?");
        return;
    }
    if (printer->field && !is_floating(type) && widen(type, value, 64) == value) {
        printer->field->is_number = true;
        printer->field->number = value;
    }
    printer->field = NULL;
    if (name) {
        put_word(printer->out, "&");
        put_word(printer->out, name);
    } else if (item && type->kind == TYPE_TEXT) {
        put_quoted(printer->out, item->bytes, item->size, item->is_cut);
    } else {
        put_scalar(printer->out, type, value);
    }
    if (item && behind.kind == CAPTURE_MEMORY) {
        put_word(printer->out, " ");
        put_item(printer, item, type->target);
    }
}

static bool is_empty(const struct type *type)
{
    if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
        return type->kind == TYPE_ARRAY && !type->count;
    for (size_t i = 0; i < type->count; i++)
        if (!type->members[i].is_artificial && !is_empty(type->members[i].type))
            return false;
    return true;
}

/* Starts the next member or element. False, after "...", if no more of them are shown. */
static bool start_next(struct printer *printer, struct part part)
{
    if (printer->members_left < 0)
        return false;
    put_word(printer->out, *array_last(printer->out) == '{' ? "" : ", ");
    if (printer->members_left && part.bit_offset / 8 < MOST_VALUE_BYTES &&
        part.depth <= DEEPEST_MEMBER) {
        printer->members_left -= !is_aggregate(part.type) || part.type->kind == TYPE_STRING;
        return true;
    }
    put_word(printer->out, "...");
    printer->members_left = -1;
    return false;
}

/* The members of a base class or an anonymous struct are listed as the object's own. */
static void put_members(struct printer *printer, struct part whole)
{
    bool was_in_union = printer->in_union;

    printer->in_union |= whole.type->kind == TYPE_UNION;
    for (size_t i = 0; i < whole.type->count; i++) {
        const struct member *member = &whole.type->members[i];
        struct part part = {member->type, whole.layout, whole.bit_offset + member->bit_offset,
                            member->bit_size, whole.depth + 1};

        if (member->is_artificial || is_empty(member->type))
            continue;
        if (!*member->name && member->type->kind == TYPE_STRUCT && part.depth <= DEEPEST_MEMBER) {
            put_members(printer, part);
        } else if (start_next(printer, part)) {
            put_word(printer->out, member->name);
            put_word(printer->out, *member->name ? "=" : "");
            put_part(printer, part);
        }
    }
    printer->in_union = was_in_union;
}

static void put_elements(struct printer *printer, struct part whole)
{
    struct part part = {whole.type->target, whole.layout, whole.bit_offset, 0, whole.depth + 1};

    for (size_t i = 0; i < whole.type->count && start_next(printer, part); i++) {
        put_part(printer, part);
        part.bit_offset += 8 * part.type->size;
    }
}

static void put_characters(struct printer *printer, struct part part)
{
    uint8_t text[MOST_VALUE_BYTES];
    size_t size = 0;
    int byte = 0;

    while (size < part.type->count &&
           (byte = read_byte(printer, part.layout, part.bit_offset / 8 + size)) > 0)
        text[size++] = byte;
    if (byte < 0 && !size)
        put_word(printer->out, "?");
    else
        put_quoted(printer->out, text, size, byte < 0);
}

/* A union of many members is shown as one number, not as that many readings of it. */
static void put_bits(struct printer *printer, struct part part)
{
    struct type bits = SCALAR_TYPE(TYPE_HEX, part.type->size);

    part.type = &bits;
    put_word(printer->out, "{");
    if (bits.size <= sizeof(wide_t))
        put_leaf(printer, part, (struct capture_step){0});
    else
        put_word(printer->out, "...");
    put_word(printer->out, "}");
}

static bool is_any_known(const struct printer *printer, struct part part)
{
    for (uint64_t at = 0; at < MIN(part.type->size, MOST_VALUE_BYTES); at++)
        if (read_byte(printer, part.layout, part.bit_offset / 8 + at) >= 0)
            return true;
    return false;
}

static void put_part(struct printer *printer, struct part part)
{
    struct capture_step behind =
        part.type->kind >= TYPE_POINTER && part.type->kind <= TYPE_STRING
            ? step_behind(printer->capture, part.type, part.layout, part.bit_offset / 8)
            : (struct capture_step){0};
    const struct item *item = part.type->kind == TYPE_STRING ? item_of(printer, behind) : NULL;

    if (!is_aggregate(part.type)) {
        put_leaf(printer, part, behind);
        return;
    }
    printer->field = NULL;
    if (item) {
        put_quoted(printer->out, item->bytes, item->size, item->is_cut);
    } else if (part.type->kind == TYPE_STRING ||
               (!is_any_known(printer, part) && !is_empty(part.type))) {
        put_word(printer->out, "?");
    } else if (part.type->kind == TYPE_ARRAY && part.type->target->kind == TYPE_CHAR) {
        put_characters(printer, part);
    } else if (part.type->kind == TYPE_UNION && part.type->count > MOST_ALTERNATIVES) {
        put_bits(printer, part);
    } else {
        put_word(printer->out, "{");
        (part.type->target ? put_elements : put_members)(printer, part);
        put_word(printer->out, "}");
    }
}

static void put_value(struct printer *printer, const struct captured_value *value)
{
    struct part whole = {.type = value->type, .layout = &value->layout};
    struct capture_step behind = step_behind_value(printer->capture, value);
    const struct item *item = value->indirect ? item_of(printer, behind) : NULL;

    if (item)
        put_item(printer, item, value->type);
    else if (value->indirect)
        put_word(printer->out, "?");
    else if (is_aggregate(value->type))
        put_part(printer, whole);
    else
        put_leaf(printer, whole, behind);
}

static void format_fields(struct field_writer *writer, const struct capture *capture,
                          struct cursor payload, size_t items, bytes_t *note)
{
    struct printer printer;

    printer.writer = writer;
    printer.capture = capture;
    printer.out = &writer->text;
    printer.in_union = false;
    read_items(&printer, payload, items);
    array_for_each(value, &capture->values) {
        struct field field = {.name = value->name, .position = value->position};

        writer->text.count = 0;
        printer.members_left = MOST_MEMBERS;
        printer.field = &field;
        if (value->type)
            put_value(&printer, value);
        else
            put_word(&writer->text, "...");
        *array_push(&writer->text) = '\0';
        field.text = (const char *)writer->text.items;
        field_put(note, field);
    }
}

static size_t place_among_recent(const struct capture *capture, struct cursor payload)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (uintptr_t)capture * golden_ratio, word;

    /* A short last word overlaps the one before. */
    for (size_t at = 0; payload.left >= sizeof word && at < payload.left; at += sizeof word) {
        memcpy(&word, payload.next + MIN(at, payload.left - sizeof word), sizeof word);
        hash = ((hash >> 32 | hash << 32) ^ word) * golden_ratio;
    }
    return hash >> (64 - REMEMBERED_BITS);
}

const bytes_t *write_fields(struct field_writer *writer, const struct capture *capture,
                            struct cursor payload, size_t items)
{
    struct remembered_note *recent = &writer->recent[place_among_recent(capture, payload)];

    if (recent->capture == capture && recent->items == items &&
        recent->payload.count == payload.left &&
        (!payload.left || memcmp(recent->payload.items, payload.next, payload.left) == 0))
        return &recent->note;
    recent->capture = capture;
    recent->items = items;
    recent->payload.count = recent->note.count = 0;
    bytes_put(&recent->payload, payload.next, payload.left);
    format_fields(writer, capture, payload, items, &recent->note);
    return &recent->note;
}

void field_writer_deinit(struct field_writer *writer)
{
    for (size_t i = 0; i < REMEMBERED_NOTES; i++) {
        array_free(&writer->recent[i].payload);
        array_free(&writer->recent[i].note);
    }
    array_free(&writer->text);
}
