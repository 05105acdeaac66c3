/* The code that the runtime generates to skip or count a call without its hook. */
#include "arch/contract/patching.h"
#include "arch/x86_64/counting_trampoline.h"

enum {
    RETURN = 0xc3,
    NO_OPERATION = 0x90,
    /* In a filter's bypass, the jump to the hook. */
    ONWARD_AT = 46,
    /* In a counting bypass, the instruction that ends a counted call. */
    BACK_AT = 40,
};

__attribute__((visibility("hidden"))) hook_t ftr_mcount, ftr_fentry, ftr_paired_enter;
__attribute__((visibility("hidden"))) extern const unsigned char ftr_pad_unwind_table[],
    ftr_bypass_unwind_table[];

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

/* Fills in the five instructions that go through %rax. */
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

static void put_displacement(uint8_t *code, size_t end, uintptr_t place, uintptr_t target)
{
    int32_t distance = target - (place + end);

    __builtin_memcpy(code + end - sizeof distance, &distance, sizeof distance);
}

/* The psABI leaves %r11 to whatever stands between a compiler's call and its function. */
bool arch_make_counting_bypass(uint8_t *code, struct counting_bypass bypass, uintptr_t bypasses,
                               uintptr_t place)
{
    static const uint8_t model[BYPASS_SIZE] =
        "\x49\xbb........\x45\x8b\x1b"     /* movabs $epoch, %r11; mov (%r11), %r11d */
        "\x64\x44\x3b\x1c\x25....\x75\x15" /* cmp %fs:epoch, %r11d; jne */
        "\x64\x4c\x8b\x1c\x25....\x49\xff\x83....\xe9...." /* mov %fs:counts, %r11; incq; jmp back
                                                            */
        "\xff\x35\x05\0\0\0\xe9"; /* push the return address, which comes last; jmp onward */
    uintptr_t epoch = (uintptr_t)&ftr_process.epoch;
    uint32_t offset = bypass.column * sizeof *ftr_filter.counts;

    if (bypass.kind == HOOK_PAIRED) {
        make_paired_counting_bypass(code, bypass);
        return true;
    }
    __builtin_memcpy(code, model, sizeof model);
    __builtin_memcpy(code + 2, &epoch, sizeof epoch);
    put_filter_member(code + 18, &ftr_filter.counts_epoch);
    put_filter_member(code + 29, &ftr_filter.counts);
    __builtin_memcpy(code + 36, &offset, sizeof offset);
    put_displacement(code, 56, place, bypasses + (size_t)bypass.kind * BYPASS_SIZE + ONWARD_AT);
    if (bypass.back) {
        put_displacement(code, 45, place, bypass.back);
        __builtin_memcpy(code + 56, &bypass.back, sizeof bypass.back);
    } else {
        __builtin_memset(code + BACK_AT, NO_OPERATION, 11);
        code[BACK_AT] = RETURN;
    }
    return true;
}

/* It changes only the flags, as the caller of a patched function may keep a value in any register.
 */
bool arch_make_counting_trampoline(struct counting_trampoline *trampoline, uintptr_t hook_return,
                                   uint32_t column)
{
    static const uint8_t model[COUNTING_ROOM_SIZE + 1] =
        "\x48\x89\x44\x24\xf8"                     /* mov %rax, -8(%rsp) */
        "\xa1........\x64\x3b\x04\x25....\x75."    /* movabs epoch, %eax; cmp %fs:epoch; jne */
        "\x64\x48\x8b\x04\x25....\x48\xff\x80...." /* mov %fs:counts, %rax; incq */
        "\x48\x8b\x44\x24\xf8";                    /* mov -8(%rsp), %rax */

    trampoline->place = hook_return + SHORT_JUMP_SIZE;
    trampoline->head = SHORT_JUMP_SIZE;
    trampoline->size = COUNTING_ROOM_SIZE;
    __builtin_memcpy(trampoline->code, model, COUNTING_ROOM_SIZE);
    put_increment(trampoline->code + 5, column);
    trampoline->code[23] = -UNCOUNTED_DISTANCE - 24;
    return true;
}

const unsigned char *arch_unwind_table(bool of_bypasses)
{
    return of_bypasses ? ftr_bypass_unwind_table : ftr_pad_unwind_table;
}

uintptr_t arch_bypass_gate(uintptr_t bypass)
{
    return bypass + 8;
}
