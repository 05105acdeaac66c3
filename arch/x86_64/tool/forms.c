/*
 * Decodes each form of instruction only once, since capstone takes 300 ns for one and a large
 * program has millions. The first time, capstone decodes a model: the form with telltale numbers,
 * which show where each of them ends up. Later instructions are the model with their own numbers.
 */
#include "arch/x86_64/tool/encoding.h"
#include "arch/x86_64/tool/instruction.h"

enum { SLOT_BITS = 16, MOST_FORMS = 3 << (SLOT_BITS - 2) };

/* No byte of one is a byte of the other, and none looks like a RIP-relative ModRM. */
#define TELLTALE_DISPLACEMENT UINT64_C(0x14131211)
#define TELLTALE_IMMEDIATE UINT64_C(0x2a29282724232221)

struct known_form {
    uint64_t key;
    /* The bits of `constant` that come from each number. The model has only the other bits. */
    uint64_t displacement_mask;
    uint64_t immediate_mask;
    struct instruction model; /* of size 0 if there can be none */
};

/* A hash table. The forms are in the order in which they were met, so the common ones are close. */
struct known_forms {
    ARRAY(struct known_form) all;
    uint16_t slots[1 << SLOT_BITS]; /* an index plus 1, or 0 */
};

void forms_destroy(struct known_forms *forms)
{
    if (forms)
        array_free(&forms->all);
    free(forms);
}

ALWAYS_INLINE uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

/* For a size of 0 it is of no use. */
ALWAYS_INLINE int64_t signed_at(const uint8_t *bytes, uint32_t size)
{
    uint32_t unused_bits = -8 * size % 64;

    return (int64_t)(word_at(bytes) << unused_bits) >> unused_bits;
}

ALWAYS_INLINE uint32_t size_of(struct encoding encoding)
{
    return encoding.form + encoding.displacement + encoding.immediate;
}

/* The numbers' signs are part of it, as capstone extends some numbers and not others. */
ALWAYS_INLINE uint64_t key_of(const uint8_t *bytes, struct encoding encoding)
{
    return word_at(bytes) << (64 - 8 * encoding.form) | encoding.form << 2 |
           bytes[encoding.form + encoding.displacement - 1] >> 7 << 1 |
           bytes[size_of(encoding) - 1] >> 7;
}

/* It keeps its sign. */
static void make_telltale(uint8_t *number, size_t size, uint64_t telltale)
{
    if (!size)
        return;
    telltale |= (uint64_t)(number[size - 1] & 0x80) << 8 * (size - 1);
    memcpy(number, &telltale, size);
}

static uint64_t mask_if_from(uint64_t constant, const uint8_t *number, size_t size)
{
    return size && memcmp(&constant, number, size) == 0 ? UINT64_MAX >> (64 - 8 * size) : 0;
}

static __attribute__((cold)) struct known_form
learn_form(struct disassembler *code, const uint8_t *original, struct encoding encoding)
{
    struct known_form form = {.key = key_of(original, encoding)};
    uint8_t bytes[LONGEST_INSTRUCTION];
    uint8_t *displacement = bytes + encoding.form,
            *immediate = displacement + encoding.displacement;

    memcpy(bytes, original, sizeof bytes);
    make_telltale(displacement, encoding.displacement, TELLTALE_DISPLACEMENT);
    make_telltale(immediate, encoding.immediate, TELLTALE_IMMEDIATE);
    if (!decode_with_capstone(code, cursor_over(bytes, size_of(encoding)), 0, &form.model) ||
        form.model.size != size_of(encoding) || form.model.is_fixed)
        form.model.size = 0;
    form.displacement_mask = mask_if_from(form.model.constant, displacement, encoding.displacement);
    form.immediate_mask = mask_if_from(form.model.constant, immediate, encoding.immediate);
    form.model.constant &= ~(form.displacement_mask | form.immediate_mask);
    return form;
}

/* Null if the table is full. */
ALWAYS_INLINE const struct known_form *find_form(struct disassembler *code, const uint8_t *bytes,
                                                 struct encoding encoding)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15), key = key_of(bytes, encoding);
    uint16_t slot = (key ^ key >> 32) * golden_ratio >> (64 - SLOT_BITS);
    struct known_forms *forms;

    if (unlikely(!code->forms))
        code->forms = allocate(1, sizeof *code->forms);
    for (forms = code->forms; likely(forms->slots[slot]); slot++)
        if (likely(forms->all.items[forms->slots[slot] - 1].key == key))
            return &forms->all.items[forms->slots[slot] - 1];
    if (forms->all.count == MOST_FORMS)
        return NULL;
    array_add(&forms->all, learn_form(code, bytes, encoding));
    forms->slots[slot] = forms->all.count;
    return array_last(&forms->all);
}

/* Gives the size, or 0 for an instruction that has no model. */
ALWAYS_INLINE size_t decode_by_form(struct disassembler *code, const uint8_t *bytes,
                                    uint64_t address, struct instruction *instruction)
{
    const struct known_form *form;
    int64_t displacement, immediate;
    struct encoding encoding;

    if (unlikely(!split_encoding(word_at(bytes), &encoding)))
        return 0;
    form = find_form(code, bytes, encoding);
    if (!form || !form->model.size)
        return 0;
    displacement = signed_at(bytes + encoding.form, encoding.displacement);
    immediate = signed_at(bytes + encoding.form + encoding.displacement, encoding.immediate);
    *instruction = form->model;
    instruction->address = address;
    instruction->bytes = bytes;
    instruction->target =
        (address + size_of(encoding) + immediate) & -(uint64_t)(form->model.target != 0);
    instruction->offset = displacement & -(form->model.offset != 0);
    instruction->constant = form->model.constant | (displacement & form->displacement_mask) |
                            (immediate & form->immediate_mask);
    if (form->model.operand_at)
        read_relative_operand(instruction, displacement);
    return size_of(encoding);
}

/* Gives the size, or 0. */
ALWAYS_INLINE size_t decode_bytes(struct disassembler *code, const uint8_t *bytes, size_t left,
                                  uint64_t address, struct instruction *instruction)
{
    /* Numbers are read as whole words. */
    size_t size = likely(left >= LONGEST_INSTRUCTION + sizeof(uint64_t))
                      ? decode_by_form(code, bytes, address, instruction)
                      : 0;

    if (likely(size))
        return size;
    return decode_with_capstone(code, cursor_over(bytes, left), address, instruction)
               ? instruction->size
               : 0;
}

bool decode(struct disassembler *code, uint64_t address, struct instruction *instruction)
{
    struct cursor bytes = loadable_bytes_at(code->file, address);

    return decode_bytes(code, bytes.next, bytes.left, address, instruction);
}

bool decode_range(struct disassembler *code, uint64_t address, uint64_t size, instructions_t *body)
{
    const uint8_t *next = NULL;
    size_t left = 0;

    body->count = 0;
    for (uint64_t done = 0; done < size; body->count++) {
        size_t length;

        if (unlikely(!left)) {
            struct cursor bytes = loadable_bytes_at(code->file, address + done);

            next = bytes.next;
            left = bytes.left;
        }
        if (unlikely(body->count == body->capacity))
            array_reserve(body, body->count + 1);
        length = decode_bytes(code, next, left, address + done, &body->items[body->count]);
        done += length;
        if (!length || done > size)
            return false;
        next += length;
        left -= length;
    }
    return true;
}
