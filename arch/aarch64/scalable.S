/*
 * A system call zeroes SVE's predicates and all but 128 bits of its vectors, and ends SME's
 * streaming mode. It keeps SME's matrix. A hook may make one, so it saves all that would be lost.
 */
#include "arch/aarch64/assembly.h"

    .arch_extension sve
    .arch_extension sme

/* Bits of `units`. */
#define IS_KNOWN 0
#define HAS_SVE 1
#define HAS_SME 2

    .lcomm units, 4

/* In vector lengths. A predicate is an eighth of one, and the first-fault register follows them. */
#define PREDICATE_ROOM 3
#define FIRST_FAULT 16

/* Downwards, so that an overflow of the stack meets its guard. */
.macro SCALABLE_VECTORS operation
    .irp n, 31,30,29,28,27,26,25,24,23,22,21,20,19,18,17,16,15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0
    \operation z\n, [x4, #\n, mul vl]
    .endr
.endm

.macro PREDICATES operation
    .irp n, 15,14,13,12,11,10,9,8,7,6,5,4,3,2,1,0
    \operation p\n, [sp, #\n, mul vl]
    .endr
.endm

.macro RELOAD_LOW_PART n
    ldr q\n, [x4]
    add x4, x4, x5
.endm

/* Gives `units` in w3. Hooks can come before libc is ready, so it asks the processor. */
.macro FIND_UNITS
    adrp x2, units
    ldr w3, [x2, :lo12:units]
    tbnz w3, #IS_KNOWN, 9f
    mov w3, #1 << IS_KNOWN
    mrs x4, id_aa64pfr0_el1
    tst x4, #0xf << 32
    cset w4, ne
    orr w3, w3, w4, lsl #HAS_SVE
    mrs x4, id_aa64pfr1_el1
    tst x4, #0xf << 24
    cset w4, ne
    orr w3, w3, w4, lsl #HAS_SME
    str w3, [x2, :lo12:units]
9:
.endm

/* (argument, function). The function runs outside streaming mode. */
BEGIN_HIDDEN ftr_call_keeping_scalable
    FIND_UNITS
    mov x2, #0
    tbz w3, #HAS_SME, 1f
    mrs x2, svcr
    and x2, x2, #1 /* whether it is streaming */
    cbnz x2, 2f
1:  tbnz w3, #HAS_SVE, 2f
    br x1

2:  OPEN_FRAME
    .cfi_def_cfa_register x29
    mrs x3, fpsr
    stp x2, x3, [sp, #-16]!
    addvl sp, sp, #-32
    mov x4, sp
    SCALABLE_VECTORS str
    addvl sp, sp, #-PREDICATE_ROOM
    PREDICATES str
    cbz x2, 3f
    /* A change of mode zeroes the vectors, from which arguments are still to be read. */
    rdvl x5, #1
    smstop sm
    EACH_VECTOR RELOAD_LOW_PART
    b 4f
3:  rdffr p0.b
    str p0, [sp, #FIRST_FAULT, mul vl]

4:  blr x1

    ldp x2, x3, [x29, #-16]
    cbz x2, 5f
    smstart sm
    b 6f
5:  ldr p0, [sp, #FIRST_FAULT, mul vl]
    wrffr p0.b
6:  msr fpsr, x3
    PREDICATES ldr
    addvl x4, sp, #PREDICATE_ROOM
    SCALABLE_VECTORS ldr
    mov sp, x29
    .cfi_def_cfa_register sp
    CLOSE_FRAME
    ret
END ftr_call_keeping_scalable
