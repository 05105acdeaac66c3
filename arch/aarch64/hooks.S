/*
 * Each hook saves the registers as a struct arch_registers, and leaves the rest to calls.c. It
 * changes none of them: that code keeps away from the vector registers, and scalable.S saves what
 * its system calls would spoil.
 */
#include "arch/aarch64/assembly.h"
#include "arch/common/tables.h"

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
    mrs x0, nzcv                               /* the hook changes no flag either */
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

    .hidden ftr_patched_entry, ftr_stub_exit
LABEL ftr_hooks
HOOK _mcount, ftr_on_mcount
HOOK ftr_patched_entry, ftr_on_patched_entry
HOOK ftr_stub_exit, ftr_on_stub_exit
HOOK __cyg_profile_func_enter, ftr_on_paired_enter
HOOK __cyg_profile_func_exit, ftr_on_paired_exit
LABEL ftr_hooks_end

    .globl mcount
    .set mcount, _mcount
ALIAS ftr_mcount, _mcount
ALIAS ftr_paired_enter, __cyg_profile_func_enter
ALIAS ftr_paired_exit, __cyg_profile_func_exit

/*
 * One FDE covers the stubs: the stack pointer is unchanged, and the return address is the site's
 * caller. libgcc tells frames apart by their CFA and by whether a signal interrupted them, so a stub
 * is marked as a signal frame. Unwinders then expect an address inside the call, which is 1 less.
 * But they know the end of a real handler by its exact address, `mov x8, #SYS_rt_sigreturn`.
 *
 * There is no personality routine, with which LLVM would take a stub for the frame that catches.
 */
/* def_cfa sp, 0 */
#define CFA_RULE 0x0c, 31, 0
/* x30 may still be signed: breg30 0; const8u ADDRESS_MASK & -SITE_SIZE; and; the sum; deref */
#define CALLER 0x8e, 0, 0x0e, 256 - SITE_SIZE, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0x1a, \
    PLUS_STUB_DISTANCE, 0x06
/* dup; bra +3; skip to the end: the outermost frame's is 0 */
#define UNLESS_NULL 0x12, 0x28, 3, 0, 0x2f, 10, 0
/* dup; deref_size 4; const4u that instruction; ne; minus */
#define LESS_ONE 0x12, 0x94, 4, 0x0c, 0x68, 0x11, 0x80, 0xd2, 0x2e, 0x1c
/* val_expression x30 */
#define RETURN_RULE 0x16, 30, 19 + 7 + 10, CALLER, UNLESS_NULL, LESS_ONE

.macro DESCRIBE_STUBS
    .cfi_signal_frame
.endm

.macro COMMON_ENTRY
    .asciz "zRS"
    /* Code and data alignment, x30, the augmentation's size, and pcrel sdata4. */
    .byte 4, 0x78, 30, 1, 0x1b
.endm

TABLES 65536, DESCRIBE_STUBS, COMMON_ENTRY, CFA_RULE, RETURN_RULE
