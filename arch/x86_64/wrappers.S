/* Wrappers that cannot be C, because the wrapped function depends on its caller's frame. */
#include <sys/syscall.h>

#include "arch/hooks.h"

    .text

/* The child returns first and tramples the stack, so the return address waits in a register. */
    .globl vfork, __vfork
    .type vfork, @function
vfork:
__vfork:
    .cfi_startproc
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call ftr_before_vfork
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rsi
    mov $SYS_vfork, %eax
    syscall
    push %rsi
    .cfi_adjust_cfa_offset 8
    .cfi_restore %rip
    mov %rax, %rdi
    test %rax, %rax
    jnz ftr_after_vfork
    ret
    .cfi_endproc
    .size vfork, . - vfork

/*
 * Calls ftr_before_NAME(first argument, second argument, where the return address is), then jumps
 * to the function that it returns, with the arguments and the stack as they were.
 */
.macro FORWARD name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    lea 56(%rsp), %rdx
    call ftr_before_\name
    mov %rax, %r11
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

.irp name, dlopen, dlmopen, dlsym, dlvsym, makecontext, setcontext, swapcontext, syscall
FORWARD \name
.endr

    .section .note.GNU-stack, "", @progbits
