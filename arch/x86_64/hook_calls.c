/*
 * Recognises a call to a hook, and turns it into a `test` of the same length. One byte changes, so
 * a thread that is running there sees either instruction whole.
 */
#include "arch/hooks.h"
#include "arch/x86_64/plt.h"
#include "cpu.h"

enum {
    CALL = 0xe8,
    INDIRECT = 0xff,
    CALL_THROUGH_SLOT = 0x15,
    TEST_IMMEDIATE = 0xa9,
    TEST_MEMORY = 0x85,
};

static bool is_hook(uintptr_t address)
{
    return address - (uintptr_t)ftr_hooks < (uintptr_t)(ftr_hooks_end - ftr_hooks);
}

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

struct code_change arch_disable_call(uintptr_t hook_return)
{
    unsigned char *end = (unsigned char *)hook_return;
    int32_t displacement;
    uintptr_t target;

    if (!arch_is_readable(hook_return - 6))
        return (struct code_change){0};
    __builtin_memcpy(&displacement, end - 4, sizeof displacement);
    target = hook_return + displacement;
    if (!arch_is_readable(target) || !arch_is_readable(target + 7))
        return (struct code_change){0};
    if (end[-5] == CALL && (is_hook(target) || is_plt_entry(target)))
        return (struct code_change){end - 5, TEST_IMMEDIATE};
    if (end[-6] == INDIRECT && end[-5] == CALL_THROUGH_SLOT && is_hook(*(const uintptr_t *)target))
        return (struct code_change){end - 6, TEST_MEMORY};
    return (struct code_change){0};
}
