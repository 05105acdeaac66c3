/* What the runtime needs of an architecture to work in a running process: see abi/attach.h. */
#ifndef FTR_ARCH_CONTRACT_ATTACHING_H
#define FTR_ARCH_CONTRACT_ATTACHING_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The recorder's contract/tool/threads.h says what these two pieces of code do. */
extern const unsigned char ftr_call_code[], ftr_call_code_end[];
extern const unsigned char ftr_transfer_code[], ftr_transfer_code_end[];
/* As glibc registers it. */
extern const uint32_t arch_rseq_signature;

/* Ends this thread, whose stack may be in that memory. */
_Noreturn void arch_unmap_and_exit(uintptr_t start, size_t size);

#pragma GCC visibility pop

#endif
