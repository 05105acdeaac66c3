/* See arch/contract/values.h. The trampoline has stepped over the red zone. */
#include "arch/common/assembly.h"

#define RED_ZONE 128

.macro PUSH_ALL registers:vararg
    .irp register, \registers
    push %\register
    .endr
.endm

.macro POP_ALL registers:vararg
    .irp register, \registers
    pop %\register
    .endr
.endm

BEGIN_HIDDEN ftr_sdt_hook
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushfq
    cld
    /* A struct arch_registers, from its end. */
    PUSH_ALL r15, r14, r13, r12, r11, r10, r9, r8
    lea 16 + RED_ZONE(%rbp), %r8
    push %r8
    push (%rbp)
    PUSH_ALL rdi, rsi, rbx, rcx, rdx, rax
    mov 8(%rbp), %rdi
    mov %rsp, %rsi
    and $-16, %rsp
    call ftr_sdt_event
    lea -17 * 8(%rbp), %rsp
    POP_ALL rax, rdx, rcx, rbx, rsi, rdi
    add $16, %rsp
    POP_ALL r8, r9, r10, r11
    add $32, %rsp                              /* C has kept the other four */
    popfq
    pop %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
END ftr_sdt_hook
