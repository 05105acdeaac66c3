/*
 * Changes code that threads may be running. A call to a hook becomes a `test` of the same length by
 * one byte, so that a thread sees either instruction whole.
 */
#include "arch/contract/patching.h"
#include "arch/x86_64/counting_trampoline.h"
#include "arch/x86_64/plt.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    RETURN = 0xc3,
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
                   is_hook(*(const uintptr_t *)slot)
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
    if (end[-5] == CALL)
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
        (uintptr_t)call.start, 1, {*call.start == CALL ? TEST_IMMEDIATE : TEST_MEMORY}};
}

static void put_filter_member(uint8_t *place, const void *member)
{
    int32_t offset = (const char *)member - (const char *)__builtin_thread_pointer();

    __builtin_memcpy(place, &offset, sizeof offset);
}

void arch_write_bypasses(uint8_t *bypasses, bool counts_calls)
{
    static const uint8_t code[BYPASS_SIZE] =
        "\x64\x81\x3c\x25....\xff\xff\xff\xff\x75\x20" /* cmpl $GATE_OFF, %fs:gate; jne */
        "\x64\x48\x3b\x24\x25....\x73\x15"             /* cmp %fs:high, %rsp; jae */
        "\x64\x48\x3b\x24\x25....\x72\x0a"             /* cmp %fs:low, %rsp; jb */
        "\x64\x66\xff\x04\x25....\xc3"                 /* incw %fs:skipped; ret */
        "\xff\x25\0\0\0\0";                            /* jmp to the address that follows */
    hook_t *const hooks[BYPASS_KINDS] = {ftr_mcount, ftr_fentry, ftr_patched_entry};
    const uint8_t with_frame_pointer = 0x2c;

    for (int kind = 0; kind < BYPASS_KINDS; kind++) {
        uint8_t *bypass = bypasses + kind * BYPASS_SIZE;

        __builtin_memcpy(bypass, code, sizeof code);
        put_filter_member(bypass + 4, &ftr_filter.gate);
        put_filter_member(bypass + 19, &ftr_filter.high);
        put_filter_member(bypass + 30, &ftr_filter.low);
        put_filter_member(bypass + 41, &ftr_filter.skipped);
        __builtin_memcpy(bypass + 52, &hooks[kind], sizeof *hooks);
        if (!counts_calls)
            bypass[37] = RETURN;
        if (hooks[kind] == ftr_mcount)
            bypass[17] = bypass[28] = with_frame_pointer;
    }
}

/* Fills in the five instructions that all counting code has. */
static void put_increment(uint8_t *code, uint32_t column)
{
    uintptr_t epoch = (uintptr_t)&ftr_process.epoch;
    uint32_t offset = column * sizeof *ftr_filter.counts;

    __builtin_memcpy(code + 1, &epoch, sizeof epoch);
    put_filter_member(code + 13, &ftr_filter.counts_epoch);
    put_filter_member(code + 24, &ftr_filter.counts);
    __builtin_memcpy(code + 31, &offset, sizeof offset);
}

static void make_paired_counting_bypass(uint8_t *code, struct counting_bypass bypass)
{
    static const uint8_t model[BYPASS_SIZE] =
        "\x48\xb8........\x48\x39\xc7\x75\x24"     /* movabs $function, %rax; cmp %rax, %rdi; jne */
        "\xa1........\x64\x3b\x04\x25....\x75\x11" /* movabs epoch, %eax; cmp %fs:epoch; jne */
        "\x64\x48\x8b\x04\x25....\x48\xff\x80....\xc3" /* mov %fs:counts, %rax; incq; ret */
        "\x48\xb8........\xff\xe0";                    /* movabs $hook, %rax; jmp *%rax */
    hook_t *const hook = ftr_paired_enter;

    __builtin_memcpy(code, model, sizeof model);
    __builtin_memcpy(code + 2, &bypass.function, sizeof bypass.function);
    put_increment(code + 15, bypass.column);
    __builtin_memcpy(code + 53, &hook, sizeof hook);
}

/* It changes only the flags. If the thread may not count, it jumps to `uncounted`, in reach. */
static void put_counting(uint8_t *code, uint32_t column, int uncounted)
{
    static const uint8_t model[COUNTING_ROOM_SIZE] =
        "\x48\x89\x44\x24\xf8"                     /* mov %rax, -8(%rsp) */
        "\xa1........\x64\x3b\x04\x25....\x75."    /* movabs epoch, %eax; cmp %fs:epoch; jne */
        "\x64\x48\x8b\x04\x25....\x48\xff\x80...." /* mov %fs:counts, %rax; incq */
        "\x48\x8b\x44\x24\xf8";                    /* mov -8(%rsp), %rax */

    __builtin_memcpy(code, model, sizeof model);
    put_increment(code + 5, column);
    code[23] = uncounted - 24;
}

bool arch_make_counting_bypass(uint8_t *code, struct counting_bypass bypass, uintptr_t bypasses,
                               uintptr_t place)
{
    /* ret; mov -8(%rsp), %rax; jmp to the last jump of the filter's bypass */
    static const uint8_t ends[BYPASS_SIZE - COUNTING_ROOM_SIZE] = "\xc3\x48\x8b\x44\x24\xf8\xe9";
    int32_t distance = bypasses + (size_t)bypass.kind * BYPASS_SIZE + 46 - (place + 56);

    if (bypass.kind == HOOK_PAIRED) {
        make_paired_counting_bypass(code, bypass);
        return true;
    }
    put_counting(code, bypass.column, COUNTING_ROOM_SIZE + 1);
    __builtin_memcpy(code + COUNTING_ROOM_SIZE, ends, sizeof ends);
    __builtin_memcpy(code + 52, &distance, sizeof distance);
    return true;
}

bool arch_make_counting_trampoline(struct counting_trampoline *trampoline, uintptr_t hook_return,
                                   uint32_t column)
{
    trampoline->place = hook_return + SHORT_JUMP_SIZE;
    trampoline->head = SHORT_JUMP_SIZE;
    trampoline->size = COUNTING_ROOM_SIZE;
    put_counting(trampoline->code, column, -UNCOUNTED_DISTANCE);
    return true;
}

uintptr_t arch_bypass_gate(uintptr_t bypass)
{
    return bypass + 8;
}

enum hook_kind arch_kind_to_bypass(uintptr_t hook_return)
{
    struct hook_call call = find_call(hook_return);

    if ((uintptr_t)call.start / ARCH_CODE_LINE != (hook_return - 1) / ARCH_CODE_LINE)
        return HOOK_NONE;
    return call.hook == (uintptr_t)ftr_mcount         ? HOOK_MCOUNT
           : call.hook == (uintptr_t)ftr_fentry       ? HOOK_FENTRY
           : call.hook == (uintptr_t)ftr_paired_enter ? HOOK_PAIRED
                                                      : HOOK_NONE;
}

struct code_store arch_take_bypass(uintptr_t hook_return, uintptr_t bypass)
{
    struct hook_call call = find_call(hook_return);
    /* A prefix that changes nothing makes a direct call as long as an indirect one. */
    struct code_store store = {(uintptr_t)call.start, hook_return - (uintptr_t)call.start, {0x67}};
    int32_t distance = bypass - hook_return;

    if (!call.hook)
        return (struct code_store){0};
    store.bytes[store.size - JUMP_SIZE] = CALL;
    __builtin_memcpy(store.bytes + store.size - sizeof distance, &distance, sizeof distance);
    return store;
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
