/* Unwind tables for landing pads and bypasses. Each has one FDE, which holds at any address. */
#include "arch/common/assembly.h"

.macro START_TABLE name
    .p2align 3
    LABEL \name
    /* The version, and the encodings: pcrel sdata4 for .eh_frame, and no index. */
    .byte 1, 0x1b, 0xff, 0xff
    .4byte 1f - .
1:
    .4byte 2f - . - 4, 0
    .byte 1, 0, 1, 0x78, 16                    /* the version, no augmentation, alignments, %rip */
.endm

.macro END_TABLE
    .balign 8, 0
2:
    .4byte 3f - . - 4
    .4byte . - 1b
    .8byte 1, 1 << 56
3:
    .4byte 0
.endm

/* Pushes %rip & -64, the start of the bypass. */
#define BYPASS 0x80, 0, 0x09, -64, 0x1a
/* Pushes 1 if it jumps back: its first byte is 0x49, and byte 40 is no `ret`. Else 0. */
#define JUMPS_BACK \
    BYPASS, 0x94, 1, 0x08, 0x49, 0x29, BYPASS, 0x23, 40, 0x94, 1, 0x08, 0xc3, 0x2e, 0x1a

    .section .rodata
START_TABLE ftr_pad_unwind_table
    .byte 0x0c, 7, 8, 0x90, 1                  /* def_cfa %rsp, 8; offset %rip, -8 */
END_TABLE

/*
 * Most bypasses are called, as a pad is. One that jumps back has its way back in its last word, and
 * has pushed that at byte 51. One table serves both, as dl_iterate_phdr is not told the address.
 */
START_TABLE ftr_bypass_unwind_table
    /* def_cfa_expression: %rsp + 8 - ((JUMPS_BACK & ((%rip & 63) < 51)) << 3) */
    .byte 0x0f, 4f - . - 1, 0x77, 8, JUMPS_BACK, 0x80, 0, 0x08, 63, 0x1a, 0x08, 51, 0x2d, 0x1a
    .byte 0x33, 0x24, 0x1c
4:
    /* expression %rip: %rsp + JUMPS_BACK * (BYPASS + 56 - %rsp) */
    .byte 0x10, 16, 5f - . - 1, 0x77, 0, JUMPS_BACK, BYPASS, 0x23, 56, 0x77, 0, 0x1c, 0x1e, 0x22
5:
END_TABLE
