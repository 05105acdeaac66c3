/* See arch/counters.h. */
#include <sys/syscall.h>

    .text

    .globl arch_read_counter
    .hidden arch_read_counter
    .type arch_read_counter, @function
arch_read_counter:
    .cfi_startproc
    mov %edi, %ecx
    /* Or it could run ahead of the instructions that it is to count. */
    lfence
    rdpmc
    shl $32, %rdx
    or %rdx, %rax
    ret
    .cfi_endproc
    .size arch_read_counter, . - arch_read_counter

    .globl arch_call_in_clone
    .hidden arch_call_in_clone
    .type arch_call_in_clone, @function
arch_call_in_clone:
    .cfi_startproc
    /* Without the flags that give them a meaning, clone ignores the arguments after the stack. */
    mov %rsi, %r9
    xor %esi, %esi
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz .Lin_clone
    ret
.Lin_clone:
    .cfi_undefined rip
    and $-16, %rsp
    mov %rdx, %rdi
    call *%r9
    xor %edi, %edi
    mov $SYS_exit, %eax
    syscall
    ud2
    .cfi_endproc
    .size arch_call_in_clone, . - arch_call_in_clone

    .section .note.GNU-stack, "", @progbits
