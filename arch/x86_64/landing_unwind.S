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

    .section .rodata
START_TABLE ftr_return_unwind_table
    .byte 0x0c, 7, 8, 0x90, 1                  /* def_cfa %rsp, 8; offset %rip, -8 */
END_TABLE

/* For a bypass that jumps back. Its last word says where to, and it has pushed that at byte 51. */
START_TABLE ftr_jump_unwind_table
    /* def_cfa_expression: %rsp + (((%rip & 63) >= 51) << 3) */
    .byte 0x0f, 13, 0x77, 0, 0x80, 0, 0x08, 63, 0x1a, 0x08, 51, 0x2a, 0x33, 0x24, 0x22
    /* expression %rip: (%rip & -64) + 56 */
    .byte 0x10, 16, 7, 0x80, 0, 0x09, -64, 0x1a, 0x23, 56
END_TABLE
