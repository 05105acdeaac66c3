#include "arch/contract/tool/unwinding.h"

#include <asm/perf_regs.h>

#include "arch/x86_64/dwarf_registers.h"

#define FROM_TO(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define ENDBR "\xf3\x0f\x1e\xfa"
#define JUMP_THROUGH_GOT "\xff\x25"
#define PUSH_RBP "\x55"
#define MOVE_RSP_TO_RBP "\x48\x89\xe5"
#define RETURN "\xc3"

enum { PLT_ENTRY_SIZE = 16, LONGEST_PROLOGUE = 32 };

const struct arch_unwinding arch_unwinding = {
    .perf_registers =
        FROM_TO(PERF_REG_X86_AX, PERF_REG_X86_IP) | FROM_TO(PERF_REG_X86_R8, PERF_REG_X86_R15),
    .perf_order = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, R8, R9, R10, R11, R12, R13, R14,
                   R15},
    .program_counter = RIP,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .callee_saved = 1 << RBX | 1 << RBP | FROM_TO(R12, R15),
};

static bool has_code(const struct loadable *file, uint64_t address, const char *code)
{
    struct cursor bytes = loadable_bytes_at(file, address);

    return bytes.left >= strlen(code) && memcmp(bytes.next, code, strlen(code)) == 0;
}

/* Only GNU ld describes its PLT. An entry has pushed nothing until it has tried its jump. */
static bool is_before_plt_jump(const struct loadable *file, uint64_t address)
{
    uint64_t entry = address & -(uint64_t)PLT_ENTRY_SIZE;
    uint64_t jump = entry + (has_code(file, entry, ENDBR) ? strlen(ENDBR) : 0);

    return address <= jump && has_code(file, jump, JUMP_THROUGH_GOT);
}

static bool has_set_frame_pointer(const struct loadable *file, uint64_t function, uint64_t address)
{
    bool has_pushed = false;

    for (uint64_t at = function; at < MIN(address, function + LONGEST_PROLOGUE); at++) {
        if (has_pushed && has_code(file, at, MOVE_RSP_TO_RBP))
            return true;
        has_pushed |= has_code(file, at, PUSH_RBP);
    }
    return false;
}

enum frame_shape arch_frame_shape(const struct loadable *file, uint64_t function, uint64_t address,
                                  bool is_in_call)
{
    const struct section *section = loadable_section_at(file, address);

    if (section && section->is_plt)
        return is_before_plt_jump(file, address) ? SHAPE_EMPTY : SHAPE_UNKNOWN;
    if (!is_in_call && has_code(file, address, RETURN))
        return SHAPE_EMPTY;
    return has_set_frame_pointer(file, function, address) ? SHAPE_FRAME_POINTER : SHAPE_UNKNOWN;
}
