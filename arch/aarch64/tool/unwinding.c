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

bool arch_read_stub(memory_reader_t *read, void *context, uint64_t address,
                    struct stub_targets *targets)
{
    (void)read;
    (void)context;
    (void)address;
    (void)targets;
    return false;
}
