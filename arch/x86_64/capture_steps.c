/* Compiles capture programs for capture.S. */
#include "arch/contract/values.h"
#include "arch/x86_64/dwarf_registers.h"
#include "arch/x86_64/layouts.h"

enum { WORD = 8, VECTOR_SIZE = 16, VECTORS = 8, NOWHERE = UINT8_MAX };

_Static_assert(offsetof(struct compiled_step, index) == STEP_INDEX &&
                   offsetof(struct compiled_step, size) == STEP_SIZE &&
                   offsetof(struct compiled_step, place) == STEP_PLACE &&
                   offsetof(struct compiled_step, pointer) == STEP_POINTER &&
                   offsetof(struct compiled_step, length) == STEP_LENGTH &&
                   offsetof(struct compiled_step, offset) == STEP_OFFSET &&
                   PART_VALUES == PART_VALUES_NUMBER && offsetof(struct part_header, size) == 2 &&
                   offsetof(struct part_header, missing) == 4,
               "capture.S knows this layout");

/* From CAPTURE_REGISTERS. The first ten are in capture.S's frame, and the rest in the hook's. */
#define IN_HOOK(offset) (CAPTURE_FRAME - CAPTURE_REGISTERS + WORD + HOOK_RED_ZONE - (offset))
static const uint8_t places[] = {[RDI] = 0,           [R8] = 8,
                                 [R9] = 16,           [R10] = 24,
                                 [RBX] = 32,          [RBP] = 40,
                                 [R12] = 48,          [R13] = 56,
                                 [R14] = 64,          [R15] = 72,
                                 [RSP] = NOWHERE,     [RAX] = IN_HOOK(8),
                                 [RCX] = IN_HOOK(16), [RDX] = IN_HOOK(24),
                                 [RSI] = IN_HOOK(32), [R11] = IN_HOOK(48)};

/* Where a word of one of the first `count` items will be. False if no item has it. */
static bool find_word(const struct compiled_step *steps, size_t count, struct item_word word,
                      struct item_word *found)
{
    const struct compiled_step *item = &steps[word.item];

    if (word.item >= count || item->kind == STEP_TEXT || item->kind == STEP_COUNTED ||
        word.at + WORD > item->size)
        return false;
    *found =
        item->kind == STEP_REGISTER ? (struct item_word){MAX_COMPILED_STEPS, item->place} : word;
    return true;
}

static bool compile_register(struct capture_step step, struct compiled_step *to)
{
    uint32_t number = step.offset;

    if (number <= R15) {
        to->kind = STEP_REGISTER;
        to->place = places[number];
        return step.size == WORD && to->place != NOWHERE;
    }
    to->kind = STEP_VECTOR;
    to->place = number - XMM0;
    return step.size == VECTOR_SIZE && number - XMM0 < VECTORS;
}

static bool compile_step(struct capture_step step, struct compiled_step *steps, size_t index)
{
    struct compiled_step *to = &steps[index];

    *to = (struct compiled_step){.index = index, .size = step.size};
    if (!step.size || step.size > LARGEST_COMPILED_ITEM ||
        (step.kind >= CAPTURE_MEMORY && !find_word(steps, index, step.pointer, &to->pointer)))
        return false;
    switch (step.kind) {
    case CAPTURE_REGISTER:
        return compile_register(step, to);
    case CAPTURE_STACK:
        to->kind = STEP_STACK;
        to->place = step.offset;
        return to->place == step.offset;
    case CAPTURE_MEMORY:
    case CAPTURE_TEXT:
        to->kind = step.kind == CAPTURE_TEXT ? STEP_TEXT : STEP_OBJECT;
        to->offset = step.offset;
        return to->offset == step.offset;
    case CAPTURE_COUNTED:
        to->kind = STEP_COUNTED;
        /* Only a missing pointer is noticed. */
        return find_word(steps, index, step.length, &to->length) &&
               (to->length.item == to->pointer.item || to->length.item == MAX_COMPILED_STEPS);
    default:
        return false;
    }
}

uint8_t arch_compile_capture(const volatile struct capture_step *steps, size_t count,
                             struct compiled_capture *compiled)
{
    /* The headers, the padding before the record, and what a copy may write past its end. */
    size_t room = RECORD_SIZE + sizeof(struct part_header) + RECORD_SIZE + RECORD_SIZE;
    uint8_t state = COMPILED_REGISTERS;

    if (count > MAX_COMPILED_STEPS)
        return COMPILED_NEVER;
    for (size_t i = 0; i < count; i++) {
        const struct compiled_step *step = &compiled->steps[i];

        if (!compile_step(steps[i], compiled->steps, i))
            return COMPILED_NEVER;
        room += TEXT_HEAD_SIZE + padded_item(step->size + (step->kind == STEP_TEXT));
        if (step->kind == STEP_REGISTER ? step->place >= places[R12] && step->place <= places[R15]
                                        : step->kind != STEP_VECTOR)
            state = COMPILED_READS;
    }
    compiled->room = room;
    return state;
}
