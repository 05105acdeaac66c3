/* See arch/contract/wrapping.h. */
#include "arch/common/assembly.h"

#define SCRATCH_SIZE 72

.macro OPEN_FRAME
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
.endm

.macro CLOSE_FRAME
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
.endm

/* All but the last, %r11, in the order of a struct wrapped_call at `start` from `base`. */
.macro MOVE_SCRATCH direction, start, base
    .set .Lplace, \start
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10
    .ifc \direction, store
    mov %\register, .Lplace(\base)
    .else
    mov .Lplace(\base), %\register
    .endif
    .set .Lplace, .Lplace + 8
    .endr
.endm

/* %r11 has the description. The trampoline has left the caller's %r11 where the frame keeps it. */
BEGIN_HIDDEN ftr_wrapper
    OPEN_FRAME
    sub $SCRATCH_SIZE, %rsp
    MOVE_SCRATCH store, -SCRATCH_SIZE, %rbp
    mov %rsp, %rdi
    mov %r11, %rsi
    and $-16, %rsp
    call ftr_wrap
    MOVE_SCRATCH load, -SCRATCH_SIZE, %rbp
    mov -8(%rbp), %r11
    CLOSE_FRAME
    ret
END ftr_wrapper

/* The number of words must be even, so that the stack stays aligned. */
BEGIN_HIDDEN arch_call_wrapped
    OPEN_FRAME
    push %rdi
    push %rsi
    test %rdx, %rdx
    jz 2f
1:  push SCRATCH_SIZE + 8(%rdi, %rdx, 8)
    dec %rdx
    jnz 1b
2:  mov %rdi, %r11
    MOVE_SCRATCH load, 0, %r11
    mov SCRATCH_SIZE - 8(%r11), %r11
    call *-16(%rbp)
LABEL ftr_wrapped_return
    mov %r11, -16(%rbp)
    mov -8(%rbp), %r11
    MOVE_SCRATCH store, 0, %r11
    mov -16(%rbp), %rax
    mov %rax, SCRATCH_SIZE - 8(%r11)
    CLOSE_FRAME
    ret
END arch_call_wrapped
