/* See arch/contract/wrapping.h. Any call may change x16 and x17, so they are free here. */
#include "arch/aarch64/assembly.h"

#define SCRATCH_SIZE 144

.macro SCRATCH operation, base
    \operation x0, x1, [\base]
    \operation x2, x3, [\base, #16]
    \operation x4, x5, [\base, #32]
    \operation x6, x7, [\base, #48]
    \operation x8, x9, [\base, #64]
    \operation x10, x11, [\base, #80]
    \operation x12, x13, [\base, #96]
    \operation x14, x15, [\base, #112]
    \operation x18, x17, [\base, #128]
.endm

/* x17 has the description. */
BEGIN_HIDDEN ftr_wrapper
    OPEN_FRAME SCRATCH_SIZE
    SCRATCH stp, sp
    mov x0, sp
    mov x1, x17
    bl ftr_wrap
    SCRATCH ldp, sp
    CLOSE_FRAME SCRATCH_SIZE
    ret
END ftr_wrapper

/* The number of words must be even, so that the stack stays aligned. */
BEGIN_HIDDEN arch_call_wrapped
    OPEN_FRAME
    .cfi_def_cfa_register x29
    stp x0, x1, [sp, #-16]!
    cbz x2, 2f
1:  add x3, x0, x2, lsl #3
    ldp x4, x5, [x3, #SCRATCH_SIZE]
    stp x4, x5, [sp, #-16]!
    subs x2, x2, #2
    b.ne 1b
2:  mov x16, x0
    SCRATCH ldp, x16
    ldr x16, [x29, #-8]
    blr x16
LABEL ftr_wrapped_return
    ldr x16, [x29, #-16]
    SCRATCH stp, x16
    mov sp, x29
    .cfi_def_cfa_register sp
    CLOSE_FRAME
    ret
END arch_call_wrapped
