/* Macros for this folder's assembly files. */
#ifndef FTR_ARCH_X86_64_ASSEMBLY_H
#define FTR_ARCH_X86_64_ASSEMBLY_H

#include "arch/common/assembly.h"
#include "arch/contract/hooks.h"
#include "arch/x86_64/layouts.h"
/* clang-format off */

/*
 * Starts a restartable sequence at `start`. `offset` holds ftr_rseq_cs_offset, and is left with
 * that of ftr_writer in TLS. A thread has the epoch only if the kernel restarts its sequences, so
 * one test sends a new thread, a forked child and "off" to `refused`. Uses %rax.
 */
.macro START_SEQUENCE sequence, start, offset, refused
    lea \sequence(%rip), %rax
    mov %rax, %fs:(\offset)                    /* from here on, an interruption aborts */
\start:
    mov ftr_writer@gottpoff(%rip), \offset
    mov ftr_process + PROCESS_EPOCH(%rip), %eax
    cmp %eax, %fs:WRITER_EPOCH(\offset)
    jne \refused
.endm

#endif
