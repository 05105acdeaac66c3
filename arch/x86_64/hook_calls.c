/*
 * Recognises a call to a hook, and turns it into a `test` of the same length. One byte changes, so
 * a thread that is running there sees either instruction whole.
 */
#include "arch/contract/patching.h"
#include "arch/x86_64/plt.h"

enum {
    CALL = 0xe8,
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

static bool is_plt_entry(uintptr_t address)
{
    return plt_follow(address, read_code, NULL).source == PLT_SLOT;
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
    if (!arch_is_readable(target) || !arch_is_readable(target + 7))
        return (struct code_change){0};
    if (end[-5] == CALL && (is_hook(target) || is_plt_entry(target)))
        return (struct code_change){end - 5, TEST_IMMEDIATE};
    if (end[-6] == INDIRECT && end[-5] == CALL_THROUGH_SLOT && is_hook(*(const uintptr_t *)target))
        return (struct code_change){end - 6, TEST_MEMORY};
    return (struct code_change){0};
}
