/* Macros for the assembly files. */
#ifndef FTR_ARCH_ASSEMBLY_H
#define FTR_ARCH_ASSEMBLY_H

#include "arch/common/assembly.h"
/* clang-format off */

/* Makes a frame with its record at the top, so that x30 is in the call's slot. */
.macro OPEN_FRAME size=0
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
.if \size
    sub sp, sp, #\size
    .cfi_adjust_cfa_offset \size
.endif
.endm

.macro CLOSE_FRAME size=0
.if \size
    add sp, sp, #\size
    .cfi_adjust_cfa_offset -\size
.endif
    ldp x29, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
.endm

/* `stp` or `ldp` of the registers that carry arguments, at the bottom of the frame. */
.macro ARGUMENTS operation
    \operation x0, x1, [sp]
    \operation x2, x3, [sp, #16]
    \operation x4, x5, [sp, #32]
    \operation x6, x7, [sp, #48]
.endm

.macro EACH_VECTOR macro
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \macro \n
    .endr
.endm

#endif
