#include "cmd/record/values/fields.h"

/* Further forms of a capture are made anew each time. */
enum { MOST_FORMS = 128 };

/* Where a payload's items are. */
struct items {
    const struct form *form;
    const uint8_t *starts[MAX_CAPTURE_STEPS + 1]; /* moved on by so many texts */
    uint16_t heads[MAX_CAPTURE_STEPS];            /* of the texts */
};

ALWAYS_INLINE const uint8_t *bytes_at(const struct items *items, struct payload_place place)
{
    return items->starts[place.texts] + place.offset;
}

/* False if the payload is not of that form. */
ALWAYS_INLINE bool find_items(struct items *items, const struct form *form,
                              const struct value_payload *payload)
{
    size_t texts_size = 0;

    items->form = form;
    items->starts[0] = payload->bytes;
    for (size_t i = 0; i < form->texts.count; i++) {
        struct text_item text = form->texts.items[i];
        uint16_t head;

        if (texts_size + text.offset + TEXT_HEAD_SIZE > payload->size)
            return false;
        items->heads[i] = head = *(const volatile uint16_t *)(items->starts[i] + text.offset);
        if ((head & TEXT_SIZE_MASK) > text.most)
            return false;
        texts_size += TEXT_HEAD_SIZE + padded_item(head & TEXT_SIZE_MASK);
        items->starts[i + 1] = payload->bytes + texts_size;
    }
    return texts_size + form->fixed_size <= payload->size;
}

static struct form *make_form(struct field_writer *writer, struct form *form,
                              const struct shown_values *values, step_set_t missing)
{
    form_init(form, &values->capture, missing);
    form->first_leaf = writer->leaf_count + 1;
    writer->leaf_count += form->leaves.count;
    return form;
}

/* Null if it has not been made. */
ALWAYS_INLINE struct form *find_form(const struct shown_values *values, step_set_t missing)
{
    array_for_each(form, &values->forms)
        if (likely(form->missing == missing))
            return form;
    return NULL;
}

/* It makes one in `spare` if there is no room for more. */
static struct form *form_for(struct field_writer *writer, struct shown_values *values,
                             step_set_t missing, struct form *spare)
{
    return find_form(values, missing)
               ?: make_form(writer,
                            values->forms.count < MOST_FORMS ? array_push(&values->forms) : spare,
                            values, missing);
}

static uint8_t read_byte(const struct items *items, struct item_word place)
{
    return place.item == BYTE_CONSTANT
               ? place.at
               : bytes_at(items, items->form->items.items[place.item])[place.at];
}

static wide_t read_scalar(const struct items *items, const struct leaf *leaf)
{
    wide_t value = 0;

    for (unsigned i = 0; i < leaf->place_count; i++) {
        wide_t byte = read_byte(items, leaf->places[i]);

        value |= i ? byte << (8 * i - leaf->shift) : byte >> leaf->shift;
    }
    return widen(&leaf->type, value, leaf->bits);
}

static void put_characters(bytes_t *out, const struct items *items, const struct leaf *leaf)
{
    uint8_t text[MOST_VALUE_BYTES];
    size_t size = 0;

    while (size < leaf->place_count && (text[size] = read_byte(items, leaf->places[size])))
        size++;
    put_quoted(out, text, size, leaf->is_cut && size == leaf->place_count);
}

static bool put_function_name(bytes_t *out, const struct field_writer *writer, const uint8_t *item)
{
    struct code_place place;
    const char *name;

    memcpy(&place, item, sizeof place);
    name = writer->name_function(writer->context, place);
    if (name) {
        bytes_put_text(out, "&");
        bytes_put(out, name, strnlen(name, MAX_TEXT_LENGTH));
    }
    return name;
}

static void pack_scalar(bytes_t *out, enum packing_kind kind, const struct leaf *leaf, wide_t value)
{
    bool fits = widen(&leaf->type, value, 64) == value;
    uint64_t word = value;

    if (kind == PACK_NUMBER)
        array_add(out, fits);
    if (kind != PACK_WORD && kind != PACK_NUMBER) {
        put_scalar(out, &leaf->type, value);
        array_add(out, '\0');
    } else if (fits) {
        bytes_put(out, &word, sizeof word);
    }
}

/* For a scalar that lies in one word. */
ALWAYS_INLINE void pack_cached(bytes_t *out, struct field_writer *writer, const struct items *items,
                               const struct packing *packing)
{
    const struct leaf *leaf = &items->form->leaves.items[packing->leaf];
    struct scalar_key key =
        scalar_key(packing, items->form->first_leaf, bytes_at(items, packing->from));
    struct packed_scalar *cached;
    size_t start = out->count;

    if (!writer->scalars)
        writer->scalars = allocate(1 << SCALAR_CACHE_BITS, sizeof *writer->scalars);
    cached = cached_scalar(writer->scalars, key);
    if (has_key(cached, key)) {
        bytes_put(out, cached->bytes, cached->size);
        return;
    }
    pack_scalar(out, packing->kind, leaf, widen(&leaf->type, key.value, leaf->bits));
    if (out->count - start <= sizeof cached->bytes) {
        *cached = (struct packed_scalar){key, .size = out->count - start};
        memcpy(cached->bytes, out->items + start, cached->size);
    }
}

static __attribute__((noinline)) void pack_leaf(bytes_t *out, struct field_writer *writer,
                                                const struct items *items,
                                                const struct packing *packing)
{
    const struct leaf *leaf = &items->form->leaves.items[packing->leaf];
    const uint8_t *item = bytes_at(items, packing->from);

    if (packing->size) {
        pack_cached(out, writer, items, packing);
        return;
    }
    if (packing->kind == PACK_STRING) {
        uint16_t head = items->heads[packing->from.texts];

        put_quoted(out, item + TEXT_HEAD_SIZE, head & TEXT_SIZE_MASK, head & TEXT_CUT);
    } else if (packing->kind == PACK_CHARACTERS) {
        put_characters(out, items, leaf);
    } else if (packing->kind != PACK_FUNCTION || !put_function_name(out, writer, item)) {
        pack_scalar(out, packing->kind, leaf, read_scalar(items, leaf));
        return;
    }
    array_add(out, '\0');
}

/* Gives the end of the bytes, with room after it for all of the form's PACK_BYTES. */
ALWAYS_INLINE uint8_t *room_for_bytes(bytes_t *out, const struct form *form)
{
    return array_reserve(out, out->count + PACKING_SIZE * form->packings.count) + out->count;
}

ALWAYS_INLINE void pack(bytes_t *out, struct field_writer *writer, const struct items *items)
{
    const struct form *form = items->form;
    const struct packing *next = form->packings.items,
                         *end = form->packings.count ? next + form->packings.count : next;
    uint8_t *to = room_for_bytes(out, form);

    for (; next < end; next++) {
        if (likely(next->kind == PACK_BYTES)) {
            memcpy(to, bytes_at(items, next->from), PACKING_SIZE);
            to += next->size;
        } else {
            out->count = to - out->items;
            pack_leaf(out, writer, items, next);
            to = room_for_bytes(out, form);
        }
    }
    out->count = to - out->items;
}

struct cursor write_fields(struct field_writer *writer, struct shown_values *values,
                           const struct value_payload *payload)
{
    struct form spare = {0}, *form = form_for(writer, values, payload->missing, &spare);
    struct cursor note = cursor_over(NULL, 0);
    struct items items;

    /* Of a payload that the program has overwritten, nothing is known. */
    if (!find_items(&items, form, payload)) {
        form_deinit(&spare);
        items.form = form = form_for(writer, values, ~(step_set_t)0, &spare);
    }
    writer->packed.count = 0;
    pack(&writer->packed, writer, &items);
    if (form->patterns.count)
        note = unpack_fields(&writer->unpacked, form->patterns.items, form->patterns.count,
                             cursor_over(writer->packed.items, writer->packed.count));
    form_deinit(&spare);
    return note;
}

static void write_patterns(struct field_writer *writer, struct trace_writer *trace,
                           struct form *form)
{
    form->is_written = true;
    form->first_id = writer->pattern_count;
    array_for_each(each, &form->patterns) {
        struct pattern_entry entry = *each;

        entry.id = writer->pattern_count++;
        trace_writer_add(trace, ENTRY_PATTERN, &entry);
    }
}

/* What was appended from `start` on gets its size in front, where one byte has been left for it. */
ALWAYS_INLINE void put_size(struct field_writer *writer, bytes_t *operands, size_t start)
{
    size_t size = operands->count - start;

    if (likely(size < VARINT_MORE)) {
        operands->items[start - 1] = size;
        return;
    }
    writer->packed.count = 0;
    bytes_put(&writer->packed, operands->items + start, size);
    operands->count = start - 1;
    bytes_put_sized(operands, writer->packed.items, MIN(size, MAX_NOTE_SIZE));
}

const struct form *put_packed_note(struct field_writer *writer, struct trace_writer *trace,
                                   struct shown_values *values, const struct value_payload *payload,
                                   enum note_type type, bytes_t *operands)
{
    struct form *form = find_form(values, payload->missing);
    struct items items;
    size_t start;

    if (unlikely(!form) && values->forms.count < MOST_FORMS)
        form = form_for(writer, values, payload->missing, NULL);
    /* Filters stand between the encoder and the file, and read fields as text. */
    if (unlikely(!form || form->is_too_long || trace->hooks.on_calls ||
                 !find_items(&items, form, payload))) {
        struct cursor note = write_fields(writer, values, payload);

        bytes_put_varint(operands, type);
        bytes_put_sized(operands, note.next, note.left);
        return NULL;
    }
    if (unlikely(!form->is_written))
        write_patterns(writer, trace, form);
    start = operands->count + 2;
    array_reserve(operands, start + LONGEST_VARINT)[start - 2] =
        type == NOTE_ARGUMENTS ? NOTE_PACKED_ARGUMENTS : NOTE_PACKED_RESULT;
    operands->count = store_varint(operands->items + start, form->first_id) - operands->items;
    pack(operands, writer, &items);
    put_size(writer, operands, start);
    return form;
}

void field_writer_deinit(struct field_writer *writer)
{
    free(writer->scalars);
    array_free(&writer->packed);
    unpacked_fields_deinit(&writer->unpacked);
}

void shown_values_deinit(struct shown_values *values)
{
    array_for_each(form, &values->forms)
        form_deinit(form);
    array_free(&values->forms);
    capture_deinit(&values->capture);
}
