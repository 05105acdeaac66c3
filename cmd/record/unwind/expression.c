#include "cmd/record/unwind/expression.h"

#include <dwarf.h>

enum { MOST_OPERANDS = 8, WORD_BITS = 64 };

bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - stack->address;

    if (offset > stack->bytes.left || stack->bytes.left - offset < sizeof *word)
        return false;
    memcpy(word, stack->bytes.next + offset, sizeof *word);
    return true;
}

static bool add_to_register(const struct frame_state *frame, uint64_t number, uint64_t offset,
                            uint64_t *sum)
{
    if (number >= UNWIND_REGISTERS || !(frame->known & 1U << number))
        return false;
    *sum = frame->registers[number] + offset;
    return true;
}

/* For a step that takes no operand. */
static bool load(const Dwarf_Op *step, const struct frame_state *frame, uint64_t *value)
{
    switch (step->atom) {
    case DW_OP_call_frame_cfa:
        *value = frame->frame_address;
        return true;
    case DW_OP_lit0 ... DW_OP_lit31:
        *value = step->atom - DW_OP_lit0;
        return true;
    case DW_OP_const1u ... DW_OP_consts:
        *value = step->number;
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        return add_to_register(frame, step->atom - DW_OP_breg0, step->number, value);
    case DW_OP_bregx:
        return add_to_register(frame, step->number, step->number2, value);
    default:
        return false;
    }
}

/* Those that linkers use for a PLT, and assembly code for a stack that it aligns. */
static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < WORD_BITS ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

enum result_kind expression_evaluate(struct expression expression, const struct frame_state *frame,
                                     const struct stack_copy *stack, uint64_t *result)
{
    enum result_kind kind = RESULT_ADDRESS;
    uint64_t operands[MOST_OPERANDS];
    size_t depth = 0;

    for (size_t i = 0; i < expression.count; i++) {
        const Dwarf_Op *step = &expression.steps[i];

        if (step->atom == DW_OP_regx)
            return add_to_register(frame, step->number, 0, result) ? RESULT_VALUE : RESULT_UNKNOWN;
        if (depth < MOST_OPERANDS && load(step, frame, &operands[depth]))
            depth++;
        else if (depth && step->atom == DW_OP_plus_uconst)
            operands[depth - 1] += step->number;
        else if (step->atom == DW_OP_stack_value)
            kind = RESULT_VALUE;
        else if ((depth && step->atom == DW_OP_drop) ||
                 (depth > 1 && combine(step->atom, &operands[depth - 2], operands[depth - 1])))
            depth--;
        else if (!depth || step->atom != DW_OP_deref ||
                 !stack_copy_read(stack, operands[depth - 1], &operands[depth - 1]))
            return RESULT_UNKNOWN;
    }
    if (!depth)
        return RESULT_UNKNOWN;
    *result = operands[depth - 1];
    return kind;
}
