/* Macros for the assembly files of every architecture. */
#ifndef FTR_ARCH_COMMON_ASSEMBLY_H
#define FTR_ARCH_COMMON_ASSEMBLY_H
/* clang-format off */

/* A name that the rest of the runtime sees, and the program does not. */
.macro LABEL name
    .globl \name
    .hidden \name
\name:
.endm

/* The same for an exported hook, whose own name the program could take over. */
.macro ALIAS name, hook
    .globl \name
    .hidden \name
    .set \name, \hook
.endm

.macro BEGIN name
    .globl \name
    .type \name, %function
    .p2align 5
\name:
    .cfi_startproc
.endm

.macro BEGIN_HIDDEN name
    .hidden \name
    BEGIN \name
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

    .section .note.GNU-stack, "", %progbits
    .text

#endif
