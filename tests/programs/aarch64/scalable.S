/* Functions that change no scalable register, and a caller that relies on all of them. */
#include "macros.h"

    .arch_extension sve
    .arch_extension sme

#ifdef LIBRARY

FUNCTION idle_pg
    .variant_pcs idle_pg
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    mov x0, x30
    bl _mcount
    ldp x29, x30, [sp], #16
    ret
END idle_pg

FUNCTION idle_imported
    .variant_pcs idle_imported
    ret
END idle_imported

#else

FUNCTION idle_patched
    nop
    ret
END idle_patched

/* A slot of 256 bytes for each vector, then for each predicate, then for the first-fault one. */
.macro EACH_REGISTER operation, place
    mov x9, \place
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \operation z\n, [x9]
    add x9, x9, #256
    .endr
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    \operation p\n, [x9]
    add x9, x9, #256
    .endr
.endm

/* (before, after, whether to stream, which callee, or -1 for none). Gives the mode at the end. */
FUNCTION call_between
    stp x29, x30, [sp, #-96]!
    stp x19, x20, [sp, #16]
    stp d8, d9, [sp, #32]
    stp d10, d11, [sp, #48]
    stp d12, d13, [sp, #64]
    stp d14, d15, [sp, #80]
    mov x19, x1
    mov x20, x2
    cbz x20, 1f
    smstart sm
    b 2f
1:  ptrue p0.b, vl5
    wrffr p0.b
2:  EACH_REGISTER ldr, x0
    adr x30, 3f
    cmp w3, #1
    b.eq idle_patched
    b.gt 5f
    cbz w3, 6f
3:  EACH_REGISTER str, x19
    cbz x20, 7f
    mrs x0, svcr
    smstop sm
    b 4f
5:  b idle_imported
6:  b idle_pg
7:  rdffr p0.b
    str p0, [x9]
    mov x0, #0
4:  ldp x19, x20, [sp, #16]
    ldp d8, d9, [sp, #32]
    ldp d10, d11, [sp, #48]
    ldp d12, d13, [sp, #64]
    ldp d14, d15, [sp, #80]
    ldp x29, x30, [sp], #96
    ret
END call_between

#endif
