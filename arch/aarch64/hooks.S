/*
 * Each hook saves the registers as a struct arch_registers, and leaves the rest to calls.c. It
 * changes none of them: that code keeps away from the vector registers, and scalable.S saves what
 * its system calls would spoil.
 */
#include "arch/aarch64/assembly.h"
#include "arch/hooks.h"

#define SAVED_SIZE 256

.macro SCRATCH operation
    ARGUMENTS \operation
    \operation x8, x9, [sp, #64]
    \operation x10, x11, [sp, #80]
    \operation x12, x13, [sp, #96]
    \operation x14, x15, [sp, #112]
    \operation x16, x17, [sp, #128]
    \operation x18, x19, [sp, #144]
.endm

.macro HOOK name, function
BEGIN \name
    OPEN_FRAME SAVED_SIZE
    SCRATCH stp
    /* Under -pg the arguments have been moved to these. */
    stp x20, x21, [sp, #160]
    stp x22, x23, [sp, #176]
    stp x24, x25, [sp, #192]
    stp x26, x27, [sp, #208]
    mrs x0, nzcv
    stp x28, x0, [sp, #224]
    mov x0, sp
    adr x1, \function
    bl ftr_call_keeping_scalable
    ldr x0, [sp, #232]
    msr nzcv, x0
    SCRATCH ldp
    CLOSE_FRAME SAVED_SIZE
    ret
END \name
.endm

.macro ALIAS name, hook
    .globl \name
    .set \name, \hook
.endm

    .globl ftr_hooks, ftr_hooks_end
    .hidden ftr_hooks, ftr_hooks_end, ftr_patched_entry, ftr_stub_exit
ftr_hooks:
HOOK _mcount, ftr_on_mcount
HOOK ftr_patched_entry, ftr_on_patched_entry
HOOK ftr_stub_exit, ftr_on_stub_exit
HOOK __cyg_profile_func_enter, ftr_on_paired_enter
HOOK __cyg_profile_func_exit, ftr_on_paired_exit
ftr_hooks_end:

ALIAS mcount, _mcount
/* Names that the program cannot take over. */
    .hidden ftr_mcount, ftr_paired_enter, ftr_paired_exit
ALIAS ftr_mcount, _mcount
ALIAS ftr_paired_enter, __cyg_profile_func_enter
ALIAS ftr_paired_exit, __cyg_profile_func_exit

.macro TABLE name, size
    .globl \name
    .hidden \name
    .type \name, %object
    .size \name, \size
\name:
    .skip \size
.endm

    .data
    .p2align 3
TABLE ftr_rseq_cs_offset, 8
TABLE ftr_is_off, 1

/*
 * DWARF for the address of a stub's site, from x30, which may still be signed:
 * breg30 0; const8u ADDRESS_MASK & -SITE_SIZE; and; const4u STUB_DISTANCE; plus
 */
#define SITE_OF_STUB 0x8e, 0, 0x0e, 256 - SITE_SIZE, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0x1a, \
    0x0c, 0, 0, 0, STUB_DISTANCE >> 24, 0x22
#define SITE_OF_STUB_SIZE 18

    .bss
    .p2align 16
/*
 * Stubs are written here as they are needed, and one FDE covers them all: the stack pointer is
 * unchanged, and the return address is the site's caller. libgcc tells frames apart by their CFA, so
 * the stub's is 4 more than the stack pointer. But it also takes the CFA for the address of a signal
 * frame, so nothing is added if the caller is the `mov x8, #SYS_rt_sigreturn` that ends a handler.
 */
    .cfi_startproc simple
    .cfi_personality 0x1b, ftr_stub_personality
    /* def_cfa_expression: the site; deref; unless that is 0, deref_size 4 */
    .cfi_escape 0x0f, SITE_OF_STUB_SIZE + 21, SITE_OF_STUB, 0x06, 0x12, 0x28, 3, 0, 0x2f, 2, 0, 0x94, 4
    /* const4u that instruction; ne; lit2; shl; breg31 0; plus */
    .cfi_escape 0x0c, 0x68, 0x11, 0x80, 0xd2, 0x2e, 0x32, 0x24, 0x8f, 0, 0x22
    /* val_expression sp: breg31 0 */
    .cfi_escape 0x16, 31, 2, 0x8f, 0
    /* expression x30: the site */
    .cfi_escape 0x10, 30, SITE_OF_STUB_SIZE, SITE_OF_STUB
TABLE ftr_stubs, STUB_DISTANCE
    .cfi_endproc
TABLE ftr_sites, STUB_DISTANCE
TABLE ftr_site_buckets, (SITE_BUCKETS * 4)
TABLE ftr_gate, 65536
