/* In a landing pad or a bypass the return address is on top of the stack, at any address. */
#include "arch/common/assembly.h"

    .section .rodata
    .p2align 3
    LABEL arch_landing_unwind_table
    /* The version, and the encodings: pcrel sdata4 for .eh_frame, and no index. */
    .byte 1, 0x1b, 0xff, 0xff
    .4byte .Lcommon - .
.Lcommon:
    .4byte .Lpads - . - 4, 0
    /* The version, no augmentation, the alignments, %rip; def_cfa %rsp, 8; offset %rip, -8 */
    .byte 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1
    .balign 8, 0
.Lpads:
    .4byte .Lend - . - 4
    .4byte . - .Lcommon
    .8byte 1, 1 << 56
.Lend:
    .4byte 0
