/* For an architecture on which the recorder starts no helper. */
#include "arch/contract/attaching.h"

const unsigned char ftr_call_code[1], ftr_call_code_end[1];
const unsigned char ftr_transfer_code[1], ftr_transfer_code_end[1];
const uint32_t arch_rseq_signature;

void arch_unmap_and_exit(uintptr_t start, size_t size)
{
    (void)start, (void)size;
    __builtin_trap();
}
