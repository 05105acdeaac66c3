#include "cmd/record/values/form.h"

#include <float.h>

enum { MOST_MEMBERS = 16, MOST_ALTERNATIVES = 2, NO_ITEM = -1 };
/* The rest of an x87 long double is padding. */
enum { LONG_DOUBLE_BITS = LDBL_MANT_DIG == 64 ? 80 : 128 };

struct form_builder {
    const struct value_capture *capture;
    struct form *form;
    /* Of the field. */
    bytes_t pattern;
    int members_left;
    uint64_t unstored; /* of the first object that it points to */
    bool in_union;
    bool wants_number; /* its first, unless that is a member */
    bool has_number;
};

/* A part of a value. */
struct part {
    const struct type *type;
    const struct value_layout *layout;
    uint64_t bit_offset;
    uint64_t bit_size; /* 0 for all of the type */
    int depth;
    bool is_listed; /* member by member, even if none is known */
};

static void put_part(struct form_builder *builder, struct part part);

static void put_word(struct form_builder *builder, const char *word)
{
    for (; *word; word++) {
        if (*word == '%')
            array_add(&builder->pattern, '%');
        array_add(&builder->pattern, *word);
    }
}

/* `size` is 0 for a conversion that has none. */
static void put_conversion(struct form_builder *builder, enum conversion letter, unsigned size)
{
    bytes_put(&builder->pattern, (const char[]){'%', letter, '0' + size}, size ? 3 : 2);
}

static struct payload_place place_of(const struct form *form, struct item_word word)
{
    struct payload_place place = form->items.items[word.item];

    place.offset += word.at;
    return place;
}

/* Whether its bytes are side by side in one item. */
static bool lies_together(const struct leaf *leaf)
{
    for (unsigned i = 0; i < leaf->place_count; i++)
        if (leaf->places[i].item != leaf->places->item ||
            leaf->places[i].at != leaf->places->at + i)
            return false;
    return leaf->place_count && leaf->places->item != BYTE_CONSTANT;
}

static void put_packing(struct form_builder *builder, enum packing_kind kind, int item,
                        const struct leaf *leaf)
{
    struct form *form = builder->form;
    struct packing packing = {.kind = kind, .shift = leaf->shift, .leaf = form->leaves.count};

    if (item != NO_ITEM) {
        packing.from = form->items.items[item];
    } else if (leaf->place_count <= sizeof(uint64_t) && lies_together(leaf)) {
        packing.from = place_of(form, leaf->places[0]);
        packing.size = leaf->bits;
    }
    form->is_simple &= packing.size || kind == PACK_STRING;
    array_add(&form->packings, packing);
    array_add(&form->leaves, *leaf);
    if (kind == PACK_NUMBER)
        put_conversion(builder, CONVERT_NUMBER, 0);
    else if (kind != PACK_WORD)
        put_conversion(builder, CONVERT_TEXT, 0);
}

static bool is_there(const struct form_builder *builder, unsigned item)
{
    return item < builder->capture->steps.count && !(builder->form->missing >> item & 1);
}

static bool is_known(const struct form_builder *builder, const struct value_layout *layout,
                     uint64_t offset)
{
    return offset < MOST_VALUE_BYTES && (layout->bytes[offset].item == BYTE_CONSTANT ||
                                         is_there(builder, layout->bytes[offset].item));
}

/* A part's first bytes, as far as they are known. */
static struct leaf leaf_of(const struct form_builder *builder, struct part part, uint64_t size)
{
    struct leaf leaf = {.type = *part.type};
    uint64_t offset = part.bit_offset / 8;

    for (; leaf.place_count < size && is_known(builder, part.layout, offset); offset++)
        leaf.places[leaf.place_count++] = part.layout->bytes[offset];
    leaf.is_cut = leaf.place_count < size;
    return leaf;
}

static struct leaf scalar_of(const struct form_builder *builder, struct part part)
{
    unsigned bits = MIN(part.bit_size ?: 8 * MIN(part.type->size, sizeof(wide_t)), 128);
    unsigned shift = part.bit_offset % 8;
    struct leaf leaf;

    if (part.type->kind == TYPE_LONG_DOUBLE)
        bits = LONG_DOUBLE_BITS;
    leaf = leaf_of(builder, part, howmany(shift + bits, 8));
    leaf.shift = shift;
    leaf.bits = bits;
    return leaf;
}

/* The conversion that shows it as put_scalar would, or 0. */
static enum conversion conversion_for(const struct leaf *leaf)
{
    if (!leaf->bits || leaf->bits > 64)
        return 0;
    switch (leaf->type.kind) {
    case TYPE_SIGNED:
        return CONVERT_SIGNED;
    case TYPE_UNSIGNED:
        return CONVERT_UNSIGNED;
    case TYPE_HEX:
        return CONVERT_HEX;
    case TYPE_POINTER:
    case TYPE_REFERENCE:
    case TYPE_FUNCTION_POINTER:
    case TYPE_TEXT:
        return CONVERT_POINTER;
    default:
        return 0;
    }
}

static void put_number(struct form_builder *builder, const struct leaf *leaf,
                       enum conversion letter)
{
    struct form *form = builder->form;
    struct packing *last = form->packings.count ? array_last(&form->packings) : NULL;
    struct payload_place from;

    if (leaf->shift || leaf->bits % 8 || !lies_together(leaf)) {
        put_packing(builder, PACK_WORD, NO_ITEM, leaf);
        put_conversion(builder, letter, sizeof(uint64_t));
        return;
    }
    from = place_of(form, leaf->places[0]);
    if (last && last->kind == PACK_BYTES && last->from.texts == from.texts &&
        last->from.offset + last->size == from.offset &&
        last->size + leaf->place_count <= PACKING_SIZE)
        last->size += leaf->place_count;
    else
        array_add(&form->packings, {PACK_BYTES, .size = leaf->place_count, .from = from});
    put_conversion(builder, letter, leaf->place_count);
}

static int item_of(const struct form_builder *builder, struct capture_step step)
{
    int found = step.kind && !builder->in_union ? capture_find(builder->capture, step) : NO_ITEM;

    return found >= 0 && is_there(builder, found) ? found : NO_ITEM;
}

static void put_item(struct form_builder *builder, int item, const struct type *type)
{
    struct value_layout layout =
        layout_of_item(item, builder->capture->steps.items[item].size, builder->unstored);

    builder->unstored = 0;
    put_part(builder, (struct part){.type = type, .layout = &layout, .is_listed = true});
}

/* `item` is the string or function that it points to, which is shown in its place. */
static void put_scalar_leaf(struct form_builder *builder, const struct leaf *leaf, int item)
{
    enum conversion letter = item == NO_ITEM ? conversion_for(leaf) : 0;
    bool gives_number = builder->wants_number && !is_floating(&leaf->type);

    builder->has_number |= gives_number;
    builder->wants_number = false;
    if (letter) {
        put_number(builder, leaf, letter);
        return;
    }
    if (gives_number)
        put_packing(builder, PACK_NUMBER, NO_ITEM, leaf);
    if (item == NO_ITEM)
        put_packing(builder, PACK_SCALAR, item, leaf);
    else
        put_packing(builder, leaf->type.kind == TYPE_TEXT ? PACK_STRING : PACK_FUNCTION, item,
                    leaf);
}

/* Where nothing could be read behind a pointer, its address is all that is shown. */
static void put_leaf(struct form_builder *builder, struct part part, struct capture_step behind)
{
    const struct type *type = part.type;
    struct leaf leaf = scalar_of(builder, part);
    int item = item_of(builder, behind);

    if (item != NO_ITEM && type->kind == TYPE_REFERENCE && type->target->kind != TYPE_STRUCT) {
        put_item(builder, item, type->target);
    } else if (type->kind == TYPE_UNKNOWN || leaf.is_cut ||
               (item != NO_ITEM && type->kind == TYPE_TEXT && builder->unstored)) {
        put_word(builder, "?");
    } else if (item != NO_ITEM && behind.kind == CAPTURE_MEMORY) {
        put_scalar_leaf(builder, &leaf, NO_ITEM);
        put_word(builder, " ");
        put_item(builder, item, type->target);
    } else {
        put_scalar_leaf(builder, &leaf, item);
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
static bool start_next(struct form_builder *builder, struct part part)
{
    if (builder->members_left < 0)
        return false;
    put_word(builder, *array_last(&builder->pattern) == '{' ? "" : ", ");
    if (builder->members_left && part.bit_offset / 8 < MOST_VALUE_BYTES &&
        part.depth <= DEEPEST_MEMBER) {
        builder->members_left -= !is_aggregate(part.type) || part.type->kind == TYPE_STRING;
        return true;
    }
    put_word(builder, "...");
    builder->members_left = -1;
    return false;
}

/* The members of a base class or an anonymous struct are listed as the object's own. */
static void put_members(struct form_builder *builder, struct part whole)
{
    bool was_in_union = builder->in_union;

    builder->in_union |= whole.type->kind == TYPE_UNION;
    for (size_t i = 0; i < whole.type->count; i++) {
        const struct member *member = &whole.type->members[i];
        struct part part = {
            member->type,     whole.layout,    whole.bit_offset + member->bit_offset,
            member->bit_size, whole.depth + 1, false};

        if (member->is_artificial || is_empty(member->type))
            continue;
        if (!*member->name && member->type->kind == TYPE_STRUCT && part.depth <= DEEPEST_MEMBER) {
            put_members(builder, part);
        } else if (start_next(builder, part)) {
            put_word(builder, member->name);
            put_word(builder, *member->name ? "=" : "");
            put_part(builder, part);
        }
    }
    builder->in_union = was_in_union;
}

static void put_elements(struct form_builder *builder, struct part whole)
{
    struct part part = {whole.type->target, whole.layout, whole.bit_offset, 0,
                        whole.depth + 1,    false};

    for (size_t i = 0; i < whole.type->count && start_next(builder, part); i++) {
        put_part(builder, part);
        part.bit_offset += 8 * part.type->size;
    }
}

static void put_characters(struct form_builder *builder, struct part part)
{
    struct leaf leaf = leaf_of(builder, part, part.type->count);

    if (leaf.is_cut && !leaf.place_count)
        put_word(builder, "?");
    else
        put_packing(builder, PACK_CHARACTERS, NO_ITEM, &leaf);
}

/* A union of many members is shown as one number, not as that many readings of it. */
static void put_bits(struct form_builder *builder, struct part part)
{
    struct type bits = SCALAR_TYPE(TYPE_HEX, part.type->size);

    part.type = &bits;
    put_word(builder, "{");
    if (bits.size <= sizeof(wide_t))
        put_leaf(builder, part, (struct capture_step){0});
    else
        put_word(builder, "...");
    put_word(builder, "}");
}

static bool is_any_known(const struct form_builder *builder, struct part part)
{
    for (uint64_t at = 0; at < MIN(part.type->size, MOST_VALUE_BYTES); at++)
        if (is_known(builder, part.layout, part.bit_offset / 8 + at))
            return true;
    return false;
}

static void put_part(struct form_builder *builder, struct part part)
{
    struct capture_step behind =
        part.type->kind >= TYPE_POINTER && part.type->kind <= TYPE_STRING
            ? step_behind(builder->capture, part.type, part.layout, part.bit_offset / 8)
            : (struct capture_step){0};
    int item = part.type->kind == TYPE_STRING ? item_of(builder, behind) : NO_ITEM;

    if (!is_aggregate(part.type)) {
        put_leaf(builder, part, behind);
        return;
    }
    builder->wants_number = false;
    if (item != NO_ITEM) {
        put_word(builder, behind.kind == CAPTURE_TEXT ? "{data=" : "");
        put_packing(builder, PACK_STRING, item, &(struct leaf){0});
        put_word(builder, behind.kind == CAPTURE_TEXT ? ", size=?}" : "");
    } else if (part.type->kind == TYPE_STRING ||
               (!part.is_listed && !is_any_known(builder, part) && !is_empty(part.type))) {
        put_word(builder, "?");
    } else if (part.type->kind == TYPE_ARRAY && part.type->target->kind == TYPE_CHAR) {
        put_characters(builder, part);
    } else if (part.type->kind == TYPE_UNION && part.type->count > MOST_ALTERNATIVES) {
        put_bits(builder, part);
    } else {
        put_word(builder, "{");
        (part.type->target ? put_elements : put_members)(builder, part);
        put_word(builder, "}");
    }
}

/* Names the first pointer on the way to a member that could not be followed, if there is one. */
static bool put_failed_load(struct form_builder *builder, const struct captured_value *value)
{
    static const struct type address = SCALAR_TYPE(TYPE_POINTER, POINTER_SIZE);

    array_for_each(load, &value->loads) {
        struct item_word pointer = builder->capture->steps.items[load->item].pointer;
        struct value_layout layout = layout_of_item(pointer.item, MOST_VALUE_BYTES, 0);
        AUTO_FREE char *name = copy_prefix(value->name, load->name_length);

        if (is_there(builder, load->item))
            continue;
        builder->wants_number = false;
        put_word(builder, "? (");
        put_word(builder, name);
        put_word(builder, "=");
        put_leaf(builder, (struct part){&address, &layout, .bit_offset = 8 * pointer.at},
                 (struct capture_step){0});
        put_word(builder, ")");
        return true;
    }
    return false;
}

static void put_value(struct form_builder *builder, const struct captured_value *value)
{
    struct part whole = {value->type, &value->layout, value->bit_offset,
                         .bit_size = value->bit_size};
    struct capture_step behind = step_behind_value(builder->capture, value);
    int item = value->indirect ? item_of(builder, behind) : NO_ITEM;

    if (put_failed_load(builder, value))
        return;
    if (value->is_inline_text)
        put_packing(builder, PACK_STRING, array_last(&value->loads)->item, &(struct leaf){0});
    else if (item != NO_ITEM)
        put_item(builder, item, value->type);
    else if (value->indirect)
        put_word(builder, "?");
    else if (is_aggregate(value->type))
        put_part(builder, whole);
    else
        put_leaf(builder, whole, behind);
}

static void place_items(struct form *form, const struct value_capture *capture)
{
    for (size_t i = 0; i < capture->steps.count; i++) {
        const struct capture_step *step = &capture->steps.items[i];

        array_add(&form->items, {form->texts.count, form->fixed_size});
        if (form->missing >> i & 1)
            continue;
        if (is_text_step(step))
            array_add(&form->texts, {form->fixed_size, step->size});
        else
            form->fixed_size += padded_item(step->size);
    }
}

void form_init(struct form *form, const struct value_capture *capture, step_set_t missing)
{
    *form = (struct form){.missing = missing};
    place_items(form, capture);
    form->is_simple = form->texts.count <= 1;
    array_for_each(value, &capture->values) {
        struct form_builder builder = {.capture = capture,
                                       .form = form,
                                       .unstored = value->unstored,
                                       .members_left = MOST_MEMBERS,
                                       .wants_number = true};

        if (value->type)
            put_value(&builder, value);
        else
            put_word(&builder, "...");
        form->is_too_long |= builder.pattern.count > MAX_TEXT_LENGTH;
        array_add(&form->patterns, {.id = form->patterns.count,
                                    .goes_on = value != array_last(&capture->values),
                                    .position = value->position,
                                    .has_number = builder.has_number,
                                    .name = value->name,
                                    .pattern = bytes_as_text(&builder.pattern)});
    }
}

void form_deinit(struct form *form)
{
    array_for_each(entry, &form->patterns)
        free((char *)entry->pattern);
    array_free(&form->patterns);
    array_free(&form->packings);
    array_free(&form->leaves);
    array_free(&form->items);
    array_free(&form->texts);
}
