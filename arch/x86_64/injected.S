/* What the recorder makes a stopped thread run: see arch/contract/tool/threads.h. */
#include <sys/syscall.h>

#include "arch/x86_64/assembly.h"

#define SIG_SETMASK 2
#define RED_ZONE 128

/*
 * The recorder takes the thread back after the first instruction. If it has died, the thread goes
 * on by itself, from the frame on its stack. A helper starts from such a frame too.
 */
LABEL ftr_call_code
    syscall
    mov $SYS_rt_sigprocmask, %eax
    mov $SIG_SETMASK, %edi
    mov %rsp, %rsi
    xor %edx, %edx
    mov $8, %r10d
    syscall
    .irp register, rax, r11, rcx, r9, r8, r10, rdx, rsi, rdi, rax
    pop %\register
    .endr
    popfq
    ret $RED_ZONE
LABEL ftr_call_code_end

/* The caller's stack pointer and address are in a struct transfer_frame, at %rsp + `offset`. */
#define CFA_AT(offset) .cfi_escape 0x0f, 3, 0x77, offset, 0x06
#define RIP_AT(offset) .cfi_escape 0x10, 16, 2, 0x77, offset

/* A system call clobbers %rcx, so the program has nothing in it. A thread can be cancelled here. */
BEGIN_HIDDEN ftr_transfer_code
    CFA_AT(16)
    RIP_AT(8)
    syscall
    xor %ecx, %ecx
    test %rax, %rax
    cmovs %rcx, %rax
    add (%rsp), %rax
    mov 24(%rsp), %rdi
    mov 32(%rsp), %rsi
    mov 40(%rsp), %rdx
    mov 48(%rsp), %r10
    mov 56(%rsp), %r8
    mov 64(%rsp), %r9
    mov 8(%rsp), %rcx
    mov 16(%rsp), %rsp
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    jmp *%rcx
END ftr_transfer_code
LABEL ftr_transfer_code_end

BEGIN_HIDDEN arch_unmap_and_exit
    mov $SYS_munmap, %eax
    syscall
    mov $SYS_exit, %eax
    xor %edi, %edi
    syscall
    ud2
END arch_unmap_and_exit

    .section .rodata
    .p2align 2
LABEL arch_rseq_signature
    .long RSEQ_SIGNATURE
