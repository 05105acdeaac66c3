/* Wrappers that cannot be C, because the wrapped function depends on its caller's frame. */
#include <sys/syscall.h>

#include "arch/common/assembly.h"

/* The child returns first and tramples the stack, so the return address waits in a register. */
    .globl __vfork
    .set __vfork, vfork
BEGIN vfork
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call ftr_before_vfork
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    pop %rsi                                   /* the system call keeps it in both processes */
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rsi
    mov $SYS_vfork, %eax
    syscall
    push %rsi
    .cfi_adjust_cfa_offset 8
    .cfi_restore %rip
    mov %rax, %rdi
    test %rax, %rax
    jnz ftr_after_vfork                        /* only the parent, once the child has let go */
    ret
END vfork

/*
 * Calls ftr_before_NAME(first argument, second argument, where the return address is), then jumps
 * to the function that it returns, with the arguments and the stack as they were.
 */
.macro FORWARD name
BEGIN \name
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    lea 56(%rsp), %rdx
    call ftr_before_\name
    mov %rax, %r11                             /* %rax counts a variadic call's vectors */
    .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
END \name
.endm

.irp name, dlopen, dlmopen, dlsym, dlvsym, makecontext, setcontext, swapcontext, syscall
FORWARD \name
.endr
