/* What an architecture must give the runtime, to wrap the functions of abi/wrapped.h. */
#ifndef FTR_ARCH_CONTRACT_WRAPPING_H
#define FTR_ARCH_CONTRACT_WRAPPING_H

#include "cpu.h"
#include "libmcount/abi/wrapped.h"

#pragma GCC visibility push(hidden)

/* The frame of ftr_wrapper. The caller's stack starts just after it. */
struct wrapped_call {
    /* All that a call may change, as its caller may know better. The arguments come first. */
    uintptr_t registers[ARCH_SCRATCH_REGISTERS];
    uintptr_t frame_pointer;
    uintptr_t return_address;
};

/* A trampoline jumps here. It calls ftr_wrap, and returns with the registers that this leaves. */
void ftr_wrapper(void);
void ftr_wrap(struct wrapped_call *call, const struct wrapped_function *function);

/* Calls with those registers and some words of the caller's stack, and stores the registers. */
void arch_call_wrapped(struct wrapped_call *call, const void *code, size_t stack_words);
/* Where that call returns to. */
extern const unsigned char ftr_wrapped_return[];

#pragma GCC visibility pop

#endif
