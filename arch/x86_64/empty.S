/* Functions that do nothing, instrumented as a compiler would, for measuring the hooks. */
#include "arch/common/assembly.h"

.macro EMPTY name
    .type \name, @function
    .p2align 4
    LABEL \name
.endm

EMPTY arch_empty
    ret

EMPTY arch_empty_pg
    push %rbp
    mov %rsp, %rbp
    call ftr_mcount
    pop %rbp
    ret

EMPTY arch_nesting_pg
    push %rbp
    mov %rsp, %rbp
    call ftr_mcount
    call arch_empty_pg
    pop %rbp
    ret

EMPTY arch_empty_paired
    sub $8, %rsp
    lea arch_empty_paired(%rip), %rdi
    mov 8(%rsp), %rsi
    call ftr_paired_enter
    lea arch_empty_paired(%rip), %rdi
    mov 8(%rsp), %rsi
    call ftr_paired_exit
    add $8, %rsp
    ret
