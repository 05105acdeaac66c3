#include "arch/contract/tool/unwinding.h"

#include <asm/perf_regs.h>

#include "arch/x86_64/dwarf_registers.h"
#include "arch/x86_64/layouts.h"
#include "arch/x86_64/tool/instruction.h"

#define FROM_TO(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define ENDBR "\xf3\x0f\x1e\xfa"
#define JUMP_THROUGH_MEMORY "\xff\x25"
#define PUSH_RBP "\x55"
#define MOVE_RSP_TO_RBP "\x48\x89\xe5"
#define RETURN "\xc3"
#define CALL "\xe8"
#define CALL_THROUGH_MEMORY "\xff\x15"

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

    return address <= jump && has_code(file, jump, JUMP_THROUGH_MEMORY);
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

/* Of an instruction that ends with a displacement, `size` bytes into the code. */
static uint64_t target_of(const uint8_t *code, uint64_t address, size_t size)
{
    int32_t displacement;

    memcpy(&displacement, code + size - sizeof displacement, sizeof displacement);
    return address + size + displacement;
}

uint64_t arch_call_target(const struct loadable *file, uint64_t return_address)
{
    const size_t size = strlen(CALL) + sizeof(int32_t);
    struct cursor code = loadable_bytes_at(file, return_address - size);

    return code.left >= size && has_code(file, return_address - size, CALL)
               ? target_of(code.next, return_address - size, size)
               : 0;
}

uint64_t arch_slot_at(const struct loadable *file, uint64_t address, bool is_in_call)
{
    const size_t size = strlen(CALL_THROUGH_MEMORY) + sizeof(int32_t);
    uint64_t start = address + 1 - size;
    uint64_t entry = is_in_call ? arch_call_target(file, address + 1) : address;
    const struct section *section = loadable_section_at(file, entry);
    struct cursor code = loadable_bytes_at(file, start);

    if (section && section->is_plt)
        return follow_stub(file, entry).slot;
    return is_in_call && code.left >= size && has_code(file, start, CALL_THROUGH_MEMORY)
               ? target_of(code.next, start, size)
               : 0;
}

static bool read_stub_from(memory_reader_t *read, void *context, uint64_t stub,
                           struct stub_targets *targets)
{
    uint8_t code[STUB_JUMP_END];

    if (!read(context, stub, code, sizeof code) || memcmp(code, CALL, strlen(CALL)) != 0 ||
        memcmp(code + STUB_CALL_SIZE, JUMP_THROUGH_MEMORY, strlen(JUMP_THROUGH_MEMORY)) != 0)
        return false;
    targets->hook = target_of(code, stub, STUB_CALL_SIZE);
    return read(context, target_of(code, stub, STUB_JUMP_END), &targets->caller,
                sizeof targets->caller);
}

/* A traced call returns to the stub's start, and the exit hook to its jump. */
bool arch_read_stub(memory_reader_t *read, void *context, uint64_t address,
                    struct stub_targets *targets)
{
    return read_stub_from(read, context, address, targets) ||
           read_stub_from(read, context, address - STUB_CALL_SIZE, targets);
}
