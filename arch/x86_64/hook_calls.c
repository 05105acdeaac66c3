/*
 * Changes code that threads may be running. A call to a hook becomes a `test` of the same length by
 * one byte, so that a thread sees either instruction whole.
 */
#include "arch/contract/patching.h"
#include "arch/x86_64/plt.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    JUMP_SIZE = 5,
    INDIRECT = 0xff,
    CALL_THROUGH_SLOT = 0x15,
    TEST_IMMEDIATE = 0xa9,
    TEST_MEMORY = 0x85,
};

static bool read_code(const void *context, uint64_t address, uint8_t *bytes)
{
    (void)context;
    if (!arch_is_readable(address) || !arch_is_readable(address + PLT_LONGEST_INSTRUCTION - 1))
        return false;
    __builtin_memcpy(bytes, (const void *)address, PLT_LONGEST_INSTRUCTION);
    return true;
}

static bool holds_hook(uintptr_t slot)
{
    return arch_is_readable(slot) && arch_is_readable(slot + sizeof slot - 1) &&
           is_hook(*(const uintptr_t *)slot);
}

static bool is_plt_entry_of_hook(uintptr_t address)
{
    struct plt_destination destination = plt_follow(address, read_code, NULL);

    return destination.source == PLT_SLOT && holds_hook(destination.slot);
}

/* A call ends with a displacement from its own end. */
static uintptr_t operand_of_call(uintptr_t end)
{
    int32_t displacement;

    __builtin_memcpy(&displacement, (const char *)end - sizeof displacement, sizeof displacement);
    return end + displacement;
}

hook_t **arch_hook_pointer(uintptr_t hook_return)
{
    return (hook_t **)operand_of_call(hook_return);
}

struct code_change arch_disable_call(uintptr_t hook_return)
{
    unsigned char *end = (unsigned char *)hook_return;
    uintptr_t target;

    if (!arch_is_readable(hook_return - 6))
        return (struct code_change){0};
    target = operand_of_call(hook_return);
    if (end[-5] == CALL && (is_hook(target) || is_plt_entry_of_hook(target)))
        return (struct code_change){end - 5, TEST_IMMEDIATE};
    if (end[-6] == INDIRECT && end[-5] == CALL_THROUGH_SLOT && holds_hook(target))
        return (struct code_change){end - 6, TEST_MEMORY};
    return (struct code_change){0};
}

void arch_store_code(uint8_t *place, const uint8_t *bytes, size_t size)
{
    uint64_t word;
    size_t left = ARCH_CODE_LINE - (uintptr_t)place % ARCH_CODE_LINE;
    size_t before = left < sizeof word ? sizeof word - left : 0;

    __builtin_memcpy(&word, place - before, sizeof word);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)&word)[before + i] = bytes[i];
    __asm__ volatile("xchg %0, (%1)" : "+r"(word) : "r"(place - before) : "memory");
}

uintptr_t arch_landing(uintptr_t code, const struct code_edit *edit, uint8_t *jump)
{
    int32_t to_pad, to_trampoline, onward;

    __builtin_memcpy(&to_pad, edit->before + 1, sizeof to_pad);
    __builtin_memcpy(&to_trampoline, edit->after + 1, sizeof to_trampoline);
    if (__builtin_sub_overflow(to_trampoline, (int64_t)to_pad + JUMP_SIZE, &onward))
        return 0;
    jump[0] = JUMP;
    __builtin_memcpy(jump + 1, &onward, sizeof onward);
    return code + JUMP_SIZE + to_pad;
}
