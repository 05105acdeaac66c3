#include "cmd/record/values/fields.h"

/* Further forms of a capture are made anew each time. */
enum { MOST_FORMS = 128 };

struct item {
    const uint8_t *bytes;
    uint16_t head;
};

/* Gives a bit for each that is missing. */
ALWAYS_INLINE wide_t read_items(const struct value_capture *capture, struct value_payload payload,
                                struct item *items)
{
    const struct capture_step *steps = capture->steps.items;
    size_t used = 0, i = 0;
    wide_t missing = 0;

    for (; i < payload.items && used + ITEM_HEAD_SIZE <= payload.size; i++) {
        uint16_t head;

        memcpy(&head, payload.bytes + used, sizeof head);
        items[i] = (struct item){payload.bytes + used + sizeof head, head};
        /* A branch, so that the next item need not wait for this one's head. */
        if (likely(head == steps[i].size)) {
            used += sizeof head + steps[i].size;
        } else {
            used += sizeof head + (head & ITEM_SIZE_MASK);
            if (head & ITEM_FAILED || !is_text_step(&steps[i]) ||
                (head & ITEM_SIZE_MASK) > steps[i].size)
                missing |= (wide_t)1 << i;
        }
    }
    i -= used > payload.size;
    return likely(i == capture->steps.count) ? missing : missing | ~(wide_t)0 << i;
}

/* Null if there is no room for it. */
ALWAYS_INLINE struct form *form_for(struct shown_values *values, wide_t missing)
{
    array_for_each(form, &values->forms)
        if (likely(form->missing == missing))
            return form;
    if (values->forms.count == MOST_FORMS)
        return NULL;
    form_init(array_push(&values->forms), &values->capture, missing);
    return array_last(&values->forms);
}

static uint8_t read_byte(const struct item *items, struct item_word place)
{
    return place.item == BYTE_CONSTANT ? place.at : items[place.item].bytes[place.at];
}

static wide_t read_scalar(const struct item *items, const struct leaf *leaf)
{
    wide_t value = 0;

    for (unsigned i = 0; i < leaf->place_count; i++) {
        wide_t byte = read_byte(items, leaf->places[i]);

        value |= i ? byte << (8 * i - leaf->shift) : byte >> leaf->shift;
    }
    return widen(&leaf->type, value, leaf->bits);
}

static void put_characters(bytes_t *out, const struct item *items, const struct leaf *leaf)
{
    uint8_t text[MOST_VALUE_BYTES];
    size_t size = 0;

    while (size < leaf->place_count && (text[size] = read_byte(items, leaf->places[size])))
        size++;
    put_quoted(out, text, size, leaf->is_cut && size == leaf->place_count);
}

static bool put_function_name(bytes_t *out, const struct field_writer *writer,
                              const struct item *item)
{
    struct code_place place;
    const char *name;

    memcpy(&place, item->bytes, sizeof place);
    name = writer->name_function(writer->context, place);
    if (name) {
        bytes_put_text(out, "&");
        bytes_put(out, name, strnlen(name, MAX_TEXT_LENGTH));
    }
    return name;
}

static void pack_number(bytes_t *out, const struct packing *packing, const struct leaf *leaf,
                        wide_t value)
{
    bool fits = widen(&leaf->type, value, 64) == value;
    uint64_t word = value;

    if (packing->kind == PACK_NUMBER)
        array_add(out, fits);
    if (fits)
        bytes_put(out, &word, sizeof word);
}

static __attribute__((noinline)) void pack_leaf(bytes_t *out, const struct field_writer *writer,
                                                const struct item *items,
                                                const struct packing *packing,
                                                const struct leaf *leaf)
{
    const struct item *item = &items[packing->item];

    if (packing->kind == PACK_WORD || packing->kind == PACK_NUMBER) {
        pack_number(out, packing, leaf, read_scalar(items, leaf));
        return;
    }
    if (packing->kind == PACK_STRING)
        put_quoted(out, item->bytes, item->head & ITEM_SIZE_MASK, item->head & ITEM_CUT);
    else if (packing->kind == PACK_CHARACTERS)
        put_characters(out, items, leaf);
    else if (packing->kind == PACK_SCALAR || !put_function_name(out, writer, item))
        put_scalar(out, &leaf->type, read_scalar(items, leaf));
    array_add(out, '\0');
}

ALWAYS_INLINE void pack(bytes_t *out, const struct field_writer *writer, const struct form *form,
                        const struct item *items)
{
    array_for_each(packing, &form->packings) {
        size_t size = packing->size, done = 0;
        const uint8_t *from;
        uint8_t *to;

        if (unlikely(packing->kind != PACK_BYTES)) {
            pack_leaf(out, writer, items, packing, &form->leaves.items[packing->leaf]);
            continue;
        }
        from = items[packing->item].bytes + packing->at;
        to = array_reserve(out, out->count + size + PAYLOAD_SLACK) + out->count;
        out->count += size;
        do
            memcpy(to + done, from + done, PAYLOAD_SLACK);
        while ((done += PAYLOAD_SLACK) < size);
    }
}

struct cursor write_fields(struct field_writer *writer, struct shown_values *values,
                           struct value_payload payload)
{
    struct item items[MAX_CAPTURE_STEPS];
    wide_t missing = read_items(&values->capture, payload, items);
    struct form *form = form_for(values, missing), spare = {0};
    struct cursor note = cursor_over(NULL, 0);

    if (!form)
        form_init(form = &spare, &values->capture, missing);
    writer->packed.count = 0;
    pack(&writer->packed, writer, form, items);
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

void put_packed_note(struct field_writer *writer, struct trace_writer *trace,
                     struct shown_values *values, struct value_payload payload, enum note_type type,
                     bytes_t *operands)
{
    struct item items[MAX_CAPTURE_STEPS];
    struct form *form = form_for(values, read_items(&values->capture, payload, items));
    size_t start;

    /* Filters stand between the encoder and the file, and read fields as text. */
    if (unlikely(!form || form->is_too_long || trace->hooks.on_calls)) {
        struct cursor note = write_fields(writer, values, payload);

        bytes_put_varint(operands, type);
        bytes_put_sized(operands, note.next, note.left);
        return;
    }
    if (unlikely(!form->is_written))
        write_patterns(writer, trace, form);
    start = operands->count + 2;
    array_reserve(operands, start + LONGEST_VARINT)[start - 2] =
        type == NOTE_ARGUMENTS ? NOTE_PACKED_ARGUMENTS : NOTE_PACKED_RESULT;
    operands->count = store_varint(operands->items + start, form->first_id) - operands->items;
    pack(operands, writer, form, items);
    put_size(writer, operands, start);
}

void field_writer_deinit(struct field_writer *writer)
{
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
