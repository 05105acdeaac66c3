/* Compilers keep frame pointers here by default, and stacks follow those. */
#include "arch/contract/tool/unwinding.h"

const struct arch_unwinding arch_unwinding = {0};

enum frame_shape arch_frame_shape(const struct loadable *file, uint64_t function, uint64_t address,
                                  bool is_in_call)
{
    (void)file;
    (void)function;
    (void)address;
    (void)is_in_call;
    return SHAPE_UNKNOWN;
}

uint64_t arch_call_target(const struct loadable *file, uint64_t return_address)
{
    const uint32_t branch_with_link = 0x25, size = 4;
    struct cursor code = loadable_bytes_at(file, return_address - size);
    uint32_t instruction = cursor_fixed(&code, size);

    /* The low 26 bits count instructions, with a sign. */
    return instruction >> 26 == branch_with_link
               ? return_address - size + ((int32_t)(instruction << 6) >> 4)
               : 0;
}

uint64_t arch_slot_at(const struct loadable *file, uint64_t address, bool is_in_call)
{
    (void)file;
    (void)address;
    (void)is_in_call;
    return 0;
}

struct call_span arch_find_calls_of(const struct loadable *file, uint64_t function, uint64_t size)
{
    (void)file;
    (void)function;
    (void)size;
    return (struct call_span){0, 0};
}

bool arch_call_may_repeat(struct disassembler *code, uint64_t function_end, uint64_t return_address)
{
    (void)code;
    (void)function_end;
    (void)return_address;
    return true;
}

bool arch_read_stub(memory_reader_t *read, void *context, uint64_t address,
                    struct stub_targets *targets)
{
    (void)read;
    (void)context;
    (void)address;
    (void)targets;
    return false;
}
