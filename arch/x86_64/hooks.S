/*
 * The hot path. Each hook finds its site, appends one record and returns; all else is in C.
 *
 * The -pg hooks change only %r11 and the flags, as a call through the PLT may. They keep the
 * registers they need in the red zone:
 *
 *     %rsi  where the return address is: the record's value     %rax, %rcx, %rdx  scratch
 *     %r11  the table of sites, then the record's tag
 */
#include "arch/hooks.h"

#define RSEQ_SIGNATURE 0x53053053
/* The recorder's core has the chunk's lines, and fetching one back takes several records' time. */
#define PREFETCH_DISTANCE 1024
#define RED_ZONE 40 /* what the hooks use of it; this also aligns the stack for a call */

.macro BEGIN name
    .globl \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro SAVE_SCRATCH
    mov %rax, -8(%rsp)
    mov %rcx, -16(%rsp)
    mov %rdx, -24(%rsp)
.endm

.macro RESTORE_SCRATCH
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    mov -24(%rsp), %rdx
.endm

/* Calls a helper below, stepping over the saved registers. */
.macro CALL_HELPER helper
    sub $RED_ZONE, %rsp
    .cfi_adjust_cfa_offset RED_ZONE
    call \helper
    add $RED_ZONE, %rsp
    .cfi_adjust_cfa_offset -RED_ZONE
.endm

/* Finds the site of (caller, callee), at (%r11, %rax). */
.macro FIND_SITE name, caller, callee
    lea (\caller, \callee, 2), %eax
    and $SITE_BUCKETS - 1, %eax
    lea ftr_sites(%rip), %r11
    mov STUB_DISTANCE(%r11, %rax, 4), %eax
.L\name\()_compare:
    cmp \caller, SITE_CALLER(%r11, %rax)
    jne .L\name\()_next
    cmp \callee, SITE_CALLEE(%r11, %rax)
    jne .L\name\()_next
.L\name\()_found:
.endm

/* The cold half of FIND_SITE. It falls through when there is no such site. */
.macro FIND_SITE_NEXT name
.L\name\()_next:
    mov SITE_NEXT(%r11, %rax), %eax
    test %eax, %eax
    jnz .L\name\()_compare
.endm

/* Goes on with the site that C has returned, or falls through if that is null. */
.macro USE_NEW_SITE name
    lea ftr_sites(%rip), %r11
    sub %r11, %rax
    jae .L\name\()_found
.endm

/*
 * Appends a record, as a restartable sequence: if a signal or a pre-emption comes before the last
 * store, the kernel resumes at the abort label, so a handler never meets a half-made record and a
 * half-made record never meets a handler's. Uses %rax, %rcx, %rdx.
 */
.macro APPEND name, value=%rsi
    mov ftr_rseq_cs_offset(%rip), %rdx
    test %rdx, %rdx
    jz .L\name\()_slowly
    lea .L\name\()_sequence(%rip), %rax
    mov %rax, %fs:(%rdx)
.L\name\()_start:
    mov ftr_writer@gottpoff(%rip), %rdx
    mov ftr_gate(%rip), %eax
    cmp %eax, %fs:WRITER_IMAGE(%rdx)
    jne .L\name\()_slowly
    mov %fs:WRITER_CHUNK(%rdx), %rax
    mov (%rax), %ecx
    cmp %fs:WRITER_LIMIT(%rdx), %ecx
    jae .L\name\()_slowly
    mov %rax, -40(%rsp)
    add %rax, %rcx
    prefetchw PREFETCH_DISTANCE(%rcx)
    rdtsc
    /* Each store overwrites the unused top of the one before. */
    mov %eax, (%rcx)
    mov %edx, 4(%rcx)
    mov \value, 6(%rcx)
    mov %r11d, 12(%rcx)
    mov -40(%rsp), %rax
    addl $RECORD_SIZE, (%rax)
.L\name\()_done:

    .pushsection .data.rel.ro, "aw"
    .p2align 5
.L\name\()_sequence:
    .long 0, 0
    .quad .L\name\()_start, .L\name\()_done - .L\name\()_start, .L\name\()_slowly
    .popsection
.endm

/* The cold half of APPEND. An abort does not retry, so that single-stepping gets past it. */
.macro APPEND_SLOWLY name, value=%rsi
    .long RSEQ_SIGNATURE
.L\name\()_slowly:
    mov \value, %rdx
    CALL_HELPER record_slowly
    jmp .L\name\()_done
.endm

/* The slot holds only a copy. The frame has a pointer to just above the real one. */
.macro REALIGNED name
.L\name\()_realigned:
    movslq SITE_FRAME(%r11, %rax), %rsi
    mov (%rbp, %rsi), %rsi
    sub $8, %rsi
    jmp .L\name\()_located
.endm

/* The rest of a -pg entry, with the slot in %rsi. */
.macro ENTER name, after_prologue
.L\name\()_again:
    mov (%rsi), %rdx
    mov (%rsp), %rcx
    FIND_SITE \name, %rdx, %rcx
.if \after_prologue
    cmpl $0, SITE_FRAME(%r11, %rax)
    jne .L\name\()_realigned
.L\name\()_located:
.endif
    mov SITE_STUB(%r11, %rax), %ecx
    lea -STUB_DISTANCE(%r11, %rcx), %rcx
    mov %rcx, (%rsi)
    mov SITE_TAG(%r11, %rax), %r11d
    APPEND \name
.L\name\()_leave:
    RESTORE_SCRATCH
    mov -32(%rsp), %rsi
    ret

    APPEND_SLOWLY \name
    FIND_SITE_NEXT \name
.if !\after_prologue
    /* A nested function pushes its static chain around the hook, and follows it with pop %r10. */
    lea 8(%rsp), %rax
    cmp %rax, %rsi
    jne 1f
    cmpw $0x5a41, (%rcx)
    jne 1f
    add $8, %rsi
    jmp .L\name\()_again
1:
.endif
    mov $\after_prologue, %edx
    CALL_HELPER entry_site
    USE_NEW_SITE \name
    jmp .L\name\()_leave
.if \after_prologue
    REALIGNED \name
.endif
.endm

    .text

BEGIN mcount
    SAVE_SCRATCH
    mov %rsi, -32(%rsp)
    lea 8(%rbp), %rsi
    ENTER mcount, 1
END mcount
    .globl _mcount
    .set _mcount, mcount

BEGIN __fentry__
    SAVE_SCRATCH
    mov %rsi, -32(%rsp)
    lea 8(%rsp), %rsi
    ENTER fentry, 0
END __fentry__

/* The stub records the exit, which also serves the objects built without this hook. */
BEGIN __return__
    ret
END __return__

/* Called by a stub with its site's tag, so its own return address lies where the stub's did. */
    .hidden ftr_stub_exit
BEGIN ftr_stub_exit
    SAVE_SCRATCH
    add $RECORD_EXIT - RECORD_ENTER, %r11d
    APPEND exit, %rsp
    RESTORE_SCRATCH
    ret
    APPEND_SLOWLY exit, %rsp
END ftr_stub_exit

/* (function, call site). See arch_paired_frame for where the return address is. */
BEGIN __cyg_profile_func_enter
    mov (%rsp), %rcx
    FIND_SITE paired, %rcx, %rdi
    movslq SITE_FRAME(%r11, %rax), %rcx
    lea (%rsp, %rcx), %rsi
    lea 8(%rbp), %rdx
    cmp $-1, %ecx
    cmove %rdx, %rsi
    jl .Lpaired_realigned
.Lpaired_located:
    mov SITE_TAG(%r11, %rax), %r11d
    APPEND paired
    ret
    APPEND_SLOWLY paired
    FIND_SITE_NEXT paired
    mov %rsi, %rdx
    mov %rcx, %rsi
    mov %rsp, %rcx
    mov %rbp, %r8
    CALL_HELPER ftr_paired_site
    USE_NEW_SITE paired
    ret
    REALIGNED paired
END __cyg_profile_func_enter

BEGIN __cyg_profile_func_exit
    xor %ecx, %ecx
    FIND_SITE paired_exit, %rcx, %rdi
    mov SITE_TAG(%r11, %rax), %r11d
    APPEND paired_exit, %rsp
    ret
    APPEND_SLOWLY paired_exit, %rsp
    FIND_SITE_NEXT paired_exit
    xor %esi, %esi
    CALL_HELPER ftr_paired_site
    USE_NEW_SITE paired_exit
    ret
END __cyg_profile_func_exit

/* Names that the program cannot take over. */
.macro ALIAS name, hook
    .globl \name
    .hidden \name
    .set \name, \hook
.endm

ALIAS ftr_mcount, mcount
ALIAS ftr_paired_enter, __cyg_profile_func_enter
ALIAS ftr_paired_exit, __cyg_profile_func_exit

    .hidden ftr_record
BEGIN ftr_record
    mov %edi, %r11d
    APPEND record
    ret
    APPEND_SLOWLY record
END ftr_record

/* Calls C on an aligned stack, keeping all but %rax, %rcx and %rdx. */
.macro HELPER name, function, first, second
    .type \name, @function
\name:
    .cfi_startproc
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    and $-16, %rsp
    mov \first, %rdi
    mov \second, %rsi
    call \function
    lea -48(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi
    pop %\register
    .endr
    pop %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
END \name
.endm

HELPER record_slowly, ftr_record_slowly, %r11, %rdx
HELPER entry_site, ftr_entry_site, %rcx, %rsi

.macro TABLE name, size
    .globl \name
    .hidden \name
    .type \name, @object
    .size \name, \size
\name:
    .skip \size
.endm

    .data
    .p2align 3
TABLE ftr_rseq_cs_offset, 8

    .bss
    .p2align 12
/*
 * Stubs are written here as they are needed. One FDE tells every unwinder how to pass them: the
 * stack pointer is unchanged, and the return address is the site's caller. libgcc tells frames
 * apart by their CFA, so the stub's is one that no real frame can have.
 */
    .cfi_startproc simple
    .cfi_personality 0x1b, ftr_stub_personality
    .cfi_def_cfa %rsp, 4
    /* val_expression %rsp: breg7 0 */
    .cfi_escape 0x16, 7, 2, 0x77, 0
    /* expression %rip: breg16 0; const1s -SITE_SIZE; and; const4u STUB_DISTANCE; plus */
    .cfi_escape 0x10, 16, 11, 0x80, 0, 0x09, 256 - SITE_SIZE, 0x1a
    .cfi_escape 0x0c, 0, 0, 0, STUB_DISTANCE >> 24, 0x22
TABLE ftr_stubs, STUB_DISTANCE
    .cfi_endproc
TABLE ftr_sites, STUB_DISTANCE
TABLE ftr_site_buckets, (SITE_BUCKETS * 4)
TABLE ftr_gate, 4096

    .section .note.GNU-stack, "", @progbits
