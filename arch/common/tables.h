/* Assembly macros that lay out the hooks' tables, for every architecture. */
#ifndef FTR_ARCH_COMMON_TABLES_H
#define FTR_ARCH_COMMON_TABLES_H

#include "arch/common/assembly.h"
#include "arch/contract/hooks.h"
/* clang-format off */

.macro TABLE name, size
    .type \name, %object
    .size \name, \size
    LABEL \name
    .skip \size
.endm

/*
 * The stubs of the first block, with the CFI directives of the macro `describe`; and for any other
 * block an .eh_frame_hdr and .eh_frame that say the same, to be copied to just after its sites. The
 * macro `common` gives the CIE, from its augmentation on.
 */
.macro TABLES page, describe, common, rules:vararg
    .data
    .p2align 3
    TABLE ftr_rseq_cs_offset, 8
    TABLE ftr_gate, 4
    TABLE ftr_is_off, 1
    TABLE ftr_exit_calls_stay, 1
    TABLE ftr_counts_calls, 1

    .bss
    .balign \page
    TABLE ftr_process, \page

    .section .ftr_sites, "a", %nobits
    .balign \page
    .cfi_startproc simple
    \describe
    .cfi_escape \rules
    TABLE ftr_stubs, STUB_DISTANCE
    .cfi_endproc
    TABLE ftr_sites, STUB_DISTANCE
    TABLE ftr_site_buckets, (SITE_BUCKETS * 4)

    .section .rodata
    .p2align 3
    LABEL ftr_unwind_table
    /* The version, and the encodings: pcrel sdata4, udata4, datarel sdata4. */
    .byte 1, 0x1b, 0x03, 0x3b
    .4byte .Lcommon - ., 1, -2 * STUB_DISTANCE, .Lstubs - ftr_unwind_table
    .org ftr_unwind_table + UNWIND_HEADER_SIZE
.Lcommon:
    .4byte .Lstubs - . - 4, 0
    .byte 1
    \common
    .balign 4, 0
.Lstubs:
    .4byte .Lend - . - 4
    .4byte . - .Lcommon
    .4byte ftr_unwind_table - 2 * STUB_DISTANCE - ., STUB_DISTANCE
    .byte 0, \rules
    .balign 4, 0
.Lend:
    .4byte 0
    LABEL ftr_unwind_table_end
.endm

/* Two bytes of DW_OP_const4u's operand are 0. */
#define PLUS_STUB_DISTANCE 0x0c, 0, 0, STUB_DISTANCE >> 16, 0, 0x22

#endif
