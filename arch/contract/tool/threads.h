/*
 * What the recorder needs of an architecture to work on a thread that ptrace has stopped.
 *
 * It makes such a thread run one of two pieces of the runtime's code. Each starts with a system
 * call, and then finds on the stack how to get back to the program without the recorder's help:
 *
 *     the call code        takes the frame of arch_resume_frame, and so puts everything back
 *     the transfer code    takes a struct transfer_frame, and adds its count to the call's result
 */
#ifndef FTR_ARCH_CONTRACT_TOOL_THREADS_H
#define FTR_ARCH_CONTRACT_TOOL_THREADS_H

#include <sys/user.h>

#include "arch/contract/tool/unwinding.h"

enum { CALL_ARGUMENTS = 6, LARGEST_RESUME_FRAME = 16, SIGNAL_FRAME_SIZE = 304 };

/* As NT_PRSTATUS has them. */
struct thread_registers {
    uint64_t words[sizeof(struct user_regs_struct) / sizeof(uint64_t)];
};

/* Registers are named by their places among those words. */
struct arch_threads {
    bool is_supported;
    uint8_t program_counter;
    uint8_t stack_pointer;
    uint8_t thread_pointer;
    uint8_t flags;  /* with all clear, it does not single-step itself */
    uint8_t call;   /* the number of the system call that the thread is in, or a negative one */
    uint8_t result; /* it also takes the number of a new call */
    uint8_t arguments[CALL_ARGUMENTS];
    uint8_t by_dwarf_number[UNWIND_REGISTERS];
    uint8_t call_size; /* of the instruction */
    uint8_t call_instruction[4];
    uint8_t red_zone;
    /* The part of glibc's thread descriptor that it never uses, from the thread pointer. */
    uint16_t spare_tls;
    uint16_t spare_tls_size;
    /* A word of each context that a signal has saved, and how far below it the stack pointer is. */
    uint64_t context_mark;
    uint8_t context_stack;
};
extern const struct arch_threads arch_threads;

#define REGISTER(registers, name) ((registers).words[arch_threads.name])

struct transfer_frame {
    uint64_t count;
    uint64_t program_counter;
    uint64_t stack_pointer;
    uint64_t arguments[CALL_ARGUMENTS];
};

/* Gives its size in words. It must end just below the red zone. */
size_t arch_resume_frame(const struct thread_registers *registers, uint64_t signal_mask,
                         uint64_t *frame);
/* Sets what the ABI wants at a function's start, for a stack that ends at `stack_top`. */
void arch_enter_function(struct thread_registers *registers, uint64_t function, uint64_t stack_top);

/* What the kernel has saved for a signal handler's return. */
struct signal_frame {
    size_t program_counter_at; /* in its bytes */
    uint64_t program_counter;
    uint64_t stack_pointer;
    uint64_t signal_mask;
};
/* Whether the SIGNAL_FRAME_SIZE bytes that a stack has at this address are, or were, such. */
bool arch_read_signal_frame(const uint8_t *bytes, uint64_t address, struct signal_frame *frame);

#endif
