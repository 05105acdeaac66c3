/* Reading without the kernel, and the way from a diverted system call to its handler. */
#include "arch/contract/hooks.h"
#include "arch/x86_64/assembly.h"

#define RED_ZONE 128

/* (%rdi to, %rsi from, %rdx size, %rcx stamp, %r8 reading). The size is not 0. */
BEGIN_HIDDEN arch_copy_directly
    mov ftr_rseq_cs_offset(%rip), %r9
    START_SEQUENCE arch_copy_sequence, .Lstart, %r9, .Lrefused
    /* An exchange, so that the store is seen before the generation is read. */
    mov ftr_process(%rip), %eax
    xchg %eax, (%r8)
    cmp ftr_page_generation(%rip), %rcx
    jne .Laborted                              /* a page may have gone since it was checked */
    cmp $8, %rdx
    jae 2f
1:  movzbl -1(%rsi, %rdx), %eax
    mov %al, -1(%rdi, %rdx)
    dec %rdx
    jnz 1b
    jmp 3f
2:  mov -8(%rsi, %rdx), %rax
    mov %rax, -8(%rdi, %rdx)
    sub $8, %rdx
    cmp $8, %rdx
    ja 2b                                      /* the last word may overlap; none is out of range */
    mov (%rsi), %rax
    mov %rax, (%rdi)
3:  movl $0, (%r8)
.Ldone:
    mov $1, %eax
    ret

    .long RSEQ_SIGNATURE
.Laborted:
    movl $0, (%r8)
.Lrefused:
    xor %eax, %eax
    ret
END arch_copy_directly

/*
 * A diverted call jumps here in place of the instruction before its `syscall`, which would change
 * %rcx and %r11 anyway. The first entry is for the function `syscall`, where that instruction loads
 * the last argument; elsewhere it loads the number.
 */
BEGIN_HIDDEN ftr_diversion_entries
    .cfi_undefined %rip
    .set index, 0
    .rept MAX_DIVERSIONS
    .p2align 5
    .if index
    mov ftr_diversions + index * DIVERSION_SIZE + DIVERSION_NUMBER(%rip), %rax
    .else
    mov 8(%rsp), %r9
    .endif
    mov ftr_diversions + index * DIVERSION_SIZE + DIVERSION_HANDLER(%rip), %rcx
    mov ftr_diversions + index * DIVERSION_SIZE + DIVERSION_RESUME(%rip), %r11
    jmp call_handler
    .set index, index + 1
    .endr
END ftr_diversion_entries

BEGIN_HIDDEN call_handler
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %r11
    lea -RED_ZONE(%rsp), %rsp                  /* libc's leaf functions keep data there */
    .cfi_adjust_cfa_offset RED_ZONE
    push %r11
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rip, 0
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, r9, r8, r10, rdx, rsi, rdi
    push %\register
    .endr
    mov %rax, %rdi
    mov %rsp, %rsi
    and $-16, %rsp
    call *%rcx
    lea -48(%rbp), %rsp
    .irp register, rdi, rsi, rdx, r10, r8, r9, rbp
    pop %\register
    .endr
    .cfi_def_cfa %rsp, RED_ZONE + 8
    .cfi_restore %rbp
    pop %r11
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %r11
    lea RED_ZONE(%rsp), %rsp
    .cfi_adjust_cfa_offset -RED_ZONE
    jmp *%r11
END call_handler

    .section .data.rel.ro, "aw"
    .p2align 5
LABEL arch_copy_sequence
    .long 0, 0
    .quad .Lstart, .Ldone - .Lstart, .Laborted
