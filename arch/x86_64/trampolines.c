#include "arch/trampolines.h"

enum { RETURN = 0xc3, JUMP = 0xe9, JUMP_SIZE = 5, FUNCTION_ALIGNMENT = 16 };

typedef int32_t __attribute__((aligned(1), may_alias)) unaligned_word_t;

void arch_skip_hook(void)
{
}

hook_t **arch_hook_pointer(uintptr_t callee)
{
    return (hook_t **)(callee + ((const unaligned_word_t *)callee)[-1]);
}

/* No function starts with a long nop or a trap. */
static bool is_padding(const uint8_t *code)
{
    return code[0] == 0x66 || code[0] == 0xcc || (code[0] == 0x0f && code[1] == 0x1f);
}

bool arch_divert_empty_function(const uint8_t *function, hook_t *target, struct code_edit *edit)
{
    const int32_t endbr64 = (int32_t)0xfa1e0ff3;
    int64_t distance = (uintptr_t)target - (uintptr_t)(function + JUMP_SIZE);
    bool has_room = *(const unaligned_word_t *)function == endbr64
                        ? function[4] == RETURN
                        : function[0] == RETURN && is_padding(function + 1) &&
                              (uintptr_t)function % FUNCTION_ALIGNMENT == 0;

    edit->size = JUMP_SIZE;
    for (int i = 0; i < JUMP_SIZE; i++) {
        edit->before[i] = function[i];
        edit->after[i] = i ? (uint64_t)distance >> 8 * (i - 1) : JUMP;
    }
    return has_room && distance == (int32_t)distance;
}
