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

__attribute__((visibility("hidden"))) hook_t ftr_mcount, ftr_fentry, ftr_paired_enter;

static bool read_code(const void *context, uint64_t address, uint8_t *bytes)
{
    (void)context;
    if (!arch_is_readable(address) || !arch_is_readable(address + PLT_LONGEST_INSTRUCTION - 1))
        return false;
    __builtin_memcpy(bytes, (const void *)address, PLT_LONGEST_INSTRUCTION);
    return true;
}

static uintptr_t hook_in(uintptr_t slot)
{
    return arch_is_readable(slot) && arch_is_readable(slot + sizeof slot - 1) &&
                   (is_hook(*(const uintptr_t *)slot) || is_bypass(*(const uintptr_t *)slot))
               ? *(const uintptr_t *)slot
               : 0;
}

static uintptr_t hook_behind(uintptr_t target)
{
    struct plt_destination destination;

    if (is_hook(target) || is_bypass(target))
        return target;
    destination = plt_follow(target, read_code, NULL);
    return destination.source == PLT_SLOT ? hook_in(destination.slot) : 0;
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

struct hook_call {
    uint8_t *start;
    uintptr_t hook; /* 0 if it is no such call */
};

static struct hook_call find_call(uintptr_t hook_return)
{
    uint8_t *end = (uint8_t *)hook_return;

    if (!arch_is_readable(hook_return - 6))
        return (struct hook_call){0};
    if (end[-5] == CALL || (end[-5] == JUMP && is_bypass(operand_of_call(hook_return))))
        return (struct hook_call){end - 5, hook_behind(operand_of_call(hook_return))};
    if (end[-6] == INDIRECT && end[-5] == CALL_THROUGH_SLOT)
        return (struct hook_call){end - 6, hook_in(operand_of_call(hook_return))};
    return (struct hook_call){0};
}

struct code_store arch_disable_call(uintptr_t hook_return)
{
    struct hook_call call = find_call(hook_return);

    if (!call.hook)
        return (struct code_store){0};
    return (struct code_store){
        (uintptr_t)call.start, 1, {*call.start == INDIRECT ? TEST_MEMORY : TEST_IMMEDIATE}};
}

enum hook_kind arch_kind_to_bypass(uintptr_t hook_return)
{
    struct hook_call call = find_call(hook_return);

    return call.hook == (uintptr_t)ftr_mcount         ? HOOK_MCOUNT
           : call.hook == (uintptr_t)ftr_fentry       ? HOOK_FENTRY
           : call.hook == (uintptr_t)ftr_paired_enter ? HOOK_PAIRED
                                                      : HOOK_NONE;
}

bool arch_can_replace_call(uintptr_t hook_return)
{
    return (uintptr_t)find_call(hook_return).start / ARCH_CODE_LINE ==
           (hook_return - 1) / ARCH_CODE_LINE;
}

struct code_store arch_take_bypass(uintptr_t hook_return, uintptr_t bypass, bool jumps_back)
{
    struct hook_call call = find_call(hook_return);
    /* A prefix that changes nothing makes a direct call as long as an indirect one. */
    struct code_store store = {(uintptr_t)call.start, hook_return - (uintptr_t)call.start, {0x67}};
    int32_t distance = bypass - hook_return;

    if (!call.hook)
        return (struct code_store){0};
    store.bytes[store.size - JUMP_SIZE] = jumps_back ? JUMP : CALL;
    __builtin_memcpy(store.bytes + store.size - sizeof distance, &distance, sizeof distance);
    return store;
}

/* The top byte of the displacement moves the call's target, or its slot, by a multiple of 16 MB. */
bool arch_make_call_pad(struct call_pad *pad, uintptr_t hook_return, uintptr_t bypass, int attempt)
{
    static const uint8_t jump[] = {INDIRECT, 0x25, 0, 0, 0, 0}; /* to the address that follows */
    struct hook_call call = find_call(hook_return);
    int top = ((const int8_t *)hook_return)[-1] - 1 - attempt;

    if (!call.hook || top < INT8_MIN)
        return false;
    pad->place = operand_of_call(hook_return) - ((uintptr_t)(1 + attempt) << 24) -
                 (*call.start == INDIRECT ? sizeof jump : 0);
    __builtin_memcpy(pad->code, jump, sizeof jump);
    __builtin_memcpy(pad->code + sizeof jump, &bypass, sizeof bypass);
    pad->store = (struct code_store){hook_return - 1, 1, {top}};
    return true;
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
