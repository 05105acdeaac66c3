/* What the recorder needs to know of an architecture's system calls. */
#ifndef FTR_ARCH_CONTRACT_TOOL_KERNEL_H
#define FTR_ARCH_CONTRACT_TOOL_KERNEL_H

#include <stdint.h>

/* Null for a number beyond the table. */
const char *arch_system_call_name(uint64_t number);
/* The kernel's functions for them, as patterns for ftrace; null-terminated. */
extern const char *const arch_system_call_functions[];
/* The program counter's bit in perf's sample_regs_user. */
extern const uint64_t arch_perf_program_counter;

#endif
