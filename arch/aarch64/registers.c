/* Reads the registers that a hook was called with. The runtime never changes the floating ones. */
#include "arch/aarch64/encoding.h"
#include "arch/contract/values.h"

__attribute__((visibility("hidden"))) void ftr_read_vector(unsigned index, void *to);

bool arch_read_register(const struct arch_registers *registers, unsigned number, void *to,
                        size_t size)
{
    if (number < FRAME_POINTER && size == sizeof(uint64_t))
        *(unaligned_word *)to = registers->x[number];
    else if (number - FIRST_VECTOR < VECTORS && size == VECTOR_SIZE)
        ftr_read_vector(number - FIRST_VECTOR, to);
    else
        return false;
    return true;
}
