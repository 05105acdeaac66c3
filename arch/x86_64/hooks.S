/*
 * The hot path. Each hook finds its site, appends one record and returns; all else is in C.
 *
 * The -pg hooks and the stubs change only the flags, since the caller of a patched function may keep
 * a value in any register. They keep those that they need in the red zone:
 *
 *     %rsi  the slot, where the return address is: the record's value
 *     %r11  the table of sites, then the record's tag
 *     %rax  the site's offset in that table, then the chunk
 *     %rcx  the hook's own return address, then the stub, then the record's place
 *     %rdx  the function's return address, then the offset of ftr_writer in TLS
 *
 * Signal handlers leave the red zone alone, and it is free because the hook has just been called.
 */
#include "arch/contract/values.h"
#include "arch/x86_64/assembly.h"

#define RED_ZONE HOOK_RED_ZONE
#define REGISTERS_SIZE 128

.macro SAVE_SCRATCH
    mov %rax, -8(%rsp)
    mov %rcx, -16(%rsp)
    mov %rdx, -24(%rsp)
    mov %r11, -48(%rsp)
.endm

.macro RESTORE_SCRATCH
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    mov -24(%rsp), %rdx
    mov -48(%rsp), %r11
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
    lea (\caller, \callee, 2), %eax            /* site_bucket */
    and $SITE_BUCKETS - 1, %eax
    lea ftr_sites(%rip), %r11
    movslq STUB_DISTANCE(%r11, %rax, 4), %rax  /* ftr_site_buckets follows the sites */
.L\name\()_compare:
    cmp \caller, SITE_CALLER(%r11, %rax)
    jne .L\name\()_next
    cmp \callee, SITE_CALLEE(%r11, %rax)       /* a hidden site never matches */
    jne .L\name\()_next
.L\name\()_found:
.endm

/* The cold half of FIND_SITE. It falls through when there is no such site. */
.macro FIND_SITE_NEXT name
.L\name\()_next:
    movslq SITE_NEXT(%r11, %rax), %rax
    test %eax, %eax                            /* site 0 ends every bucket */
    jnz .L\name\()_compare
.endm

/* Goes on with the site that C has returned, or falls through if that is null. */
.macro USE_NEW_SITE name
    lea ftr_sites(%rip), %r11
    mov %rax, %rcx
    sub %r11, %rax
    test %rcx, %rcx
    jnz .L\name\()_found
.endm

/*
 * Appends a record, as a restartable sequence: if a signal or a pre-emption comes before the last
 * store, the kernel resumes at the abort label, so a handler never meets a half-made record and a
 * half-made record never meets a handler's. Uses %rax, %rcx, %rdx.
 */
.macro START_APPEND name
    mov ftr_rseq_cs_offset(%rip), %rdx
    test %rdx, %rdx                            /* 0 without rseq, and before TLS is ready */
    jz .L\name\()_slowly
    START_SEQUENCE .L\name\()_sequence, .L\name\()_start, %rdx, .L\name\()_slowly
    mov %fs:WRITER_CHUNK(%rdx), %rax
    mov (%rax), %ecx                           /* its `used` */
    or CHUNK_NOTICE(%rax), %ecx
.endm

.macro END_APPEND name, value, size
    cmp %fs:WRITER_LIMIT(%rdx), %ecx
    jae .L\name\()_slowly
    mov %rax, -40(%rsp)                        /* rdtsc needs %rax and %rdx */
    add %rax, %rcx
    prefetchw PREFETCH_DISTANCE(%rcx)
    rdtsc
    /* Each store overwrites the unused top of the one before. */
    mov %eax, (%rcx)                           /* 48 bits of ticks */
    mov %edx, 4(%rcx)
    mov \value, 6(%rcx)                        /* 48 bits of the value */
    mov %r11d, 12(%rcx)
    mov -40(%rsp), %rax
    addl \size, (%rax)                         /* commits it: the recorder may read it now */
.L\name\()_done:

    .pushsection .data.rel.ro, "aw"
    .p2align 5
.L\name\()_sequence:
    .long 0, 0
    .quad .L\name\()_start, .L\name\()_done - .L\name\()_start, .L\name\()_slowly
    .popsection
.endm

.macro APPEND name, value=%rsi
    START_APPEND \name
    END_APPEND \name, \value, $RECORD_SIZE
.endm

/* The cold half of APPEND. An abort does not retry, so that single-stepping gets past it. */
.macro APPEND_SLOWLY name, value=%rsi, while_off=0
    .long RSEQ_SIGNATURE
.L\name\()_slowly:
.if !\while_off
    cmpb $0, ftr_is_off(%rip)
    jne .L\name\()_done
.endif
    mov \value, %rdx
    CALL_HELPER record_slowly
    jmp .L\name\()_done
.endm

/* Calls an action with (%rcx, %rsi, the registers), once the scratch ones have been saved. */
.macro ACT function
    lea \function(%rip), %rax
    CALL_HELPER act
.endm

/*
 * Finds the compiled capture for the tag in %ecx, in %rdx, and compares its state with
 * COMPILED_NOTHING. It goes to `action` unless that is all there is to do for the slot in %rsi.
 */
.macro FIND_CAPTURE end, action
    and $~TAG_ACTS & -COMPILED_PAIR_SIZE, %ecx
    mov ftr_captures(%rip), %rdx
    test %rdx, %rdx
    jz \action
    cmp (%rdx), %rcx                           /* the table's size */
    jae \action
    lea \end * COMPILED_SIZE(%rdx, %rcx), %rdx
    mov ftr_timed_slot@gottpoff(%rip), %rcx
    mov %fs:(%rcx), %rcx
    dec %rcx                                   /* so that 0 is above every slot */
    cmp %rsi, %rcx
    jb \action
    cmpb $COMPILED_NOTHING, COMPILED_STATE(%rdx)
    jb \action
.endm

/*
 * Goes to `open` if the call at `slot` is to be recorded as usual, and to `action` if the thread's
 * filter must be asked. It falls through if the filter skips such calls. Uses %rcx, and leaves the
 * offset of ftr_filter in %rdx.
 */
.macro ASK_GATE slot, open, action
    mov ftr_gate(%rip), %ecx
    test %ecx, %ecx
    jz \open
    mov ftr_filter@gottpoff(%rip), %rdx
    cmp %ecx, %fs:FILTER_GATE(%rdx)
    jne \action
    lea -8(\slot), %rcx
    cmp %fs:FILTER_HIGH(%rdx), %rcx
    jae \action
    cmp %fs:FILTER_LOW(%rdx), %rcx
    jae 1f
    mov %fs:FILTER_LOW(%rdx), %rcx
    cmp %fs:FILTER_HIGH(%rdx), %rcx
    je \open
    jmp \action
1:
.endm

/* The filter must see each call of its innermost frame's function, to tell which exit is whose. */
.macro ASK_FOR_FUNCTION action
    mov ftr_filter@gottpoff(%rip), %rdx
    cmp %fs:FILTER_FUNCTION(%rdx), %di
    je \action
.endm

/* The slot holds only a copy. The frame has a pointer to just above the real one. */
.macro REALIGNED name
.L\name\()_realigned:
    movslq SITE_FRAME(%r11, %rax), %rsi
    mov (%rbp, %rsi), %rsi
    sub $8, %rsi
    jmp .L\name\()_located
.endm

/* To the stub whose offset is in %rcx. */
.macro DIVERT_RETURN
    lea -STUB_DISTANCE(%r11, %rcx), %rcx       /* the stub */
    mov %rcx, (%rsi)                           /* the function now returns to it */
    sub $STUB_CALL_SIZE, %rcx                  /* its primer, which is just before it */
    mov %rcx, -56(%rsp)
.endm

/*
 * A -pg entry, whose slot is just above `frame`. The return address is swapped before the clock is
 * read, so that as little of the hook as possible falls inside the call.
 */
.macro ENTER name, frame, after_prologue, may_be_nested=0
    SAVE_SCRATCH
    mov %rsi, -32(%rsp)
    lea 8(\frame), %rsi
.L\name\()_again:
    mov (%rsi), %rdx
    mov (%rsp), %rcx                           /* which tells the function */
    FIND_SITE \name, %rdx, %rcx
.if \after_prologue
    cmpl $0, SITE_FRAME(%r11, %rax)            /* not 0 if gcc has realigned the frame */
    jne .L\name\()_realigned
.L\name\()_located:
.endif
    cmpl $0, ftr_gate(%rip)
    jne .L\name\()_gated
.L\name\()_open:
    movslq SITE_STUB(%r11, %rax), %rcx
    test $STUB_SPECIAL, %cl                    /* if clear, so are the other flags */
    jnz .L\name\()_special
    DIVERT_RETURN
    mov SITE_TAG(%r11, %rax), %r11d
.L\name\()_append:
    APPEND \name
    RESTORE_SCRATCH
    mov -32(%rsp), %rsi
    /* Returns by way of the stub's primer. */
    jmp *-56(%rsp)

.L\name\()_gated:
    ASK_GATE %rsi, .L\name\()_open, .L\name\()_acts
    testb $STUB_HAS_RULE, SITE_STUB(%r11, %rax)
    jnz .L\name\()_acts
.L\name\()_skipped:
    mov ftr_filter@gottpoff(%rip), %rdx
    incw %fs:FILTER_SKIPPED(%rdx)
    imul $0x9e37, %fs:FILTER_SKIPPED(%rdx), %cx /* so that no loop keeps in step with it */
    test $0xffc0, %cx
    jnz .L\name\()_leave
    lea (%r11, %rax), %rcx
    CALL_HELPER often_skipped
    jmp .L\name\()_leave

.L\name\()_muted:
    testb $STUB_HOOK_OUT | STUB_LEFT_ALONE, SITE_STUB(%r11, %rax)
    jnz .L\name\()_leave
    cmpb $0, ftr_counts_calls(%rip)
    je .L\name\()_skipped
    lea (%r11, %rax), %rcx
    CALL_HELPER count_call
    jmp .L\name\()_leave

.L\name\()_special:
    test $STUB_MUTED, %ecx
    jnz .L\name\()_muted
    mov SITE_TAG(%r11, %rax), %ecx
    FIND_CAPTURE 0, .L\name\()_acts
    movslq SITE_STUB(%r11, %rax), %rcx
    and $~STUB_FLAGS, %rcx
    DIVERT_RETURN
    add %r11, %rax
    mov SITE_TAG(%rax), %r11d
    and $~TAG_ACTS, %r11d
    cmpb $COMPILED_NOTHING, COMPILED_STATE(%rdx)
    je .L\name\()_append
    mov %rax, -40(%rsp)
    CALL_HELPER ftr_run_capture
    test %eax, %eax
    jz .L\name\()_done
    mov -40(%rsp), %r11                        /* the site, as %rax is then 0 */
    xor %eax, %eax
    jmp .L\name\()_must_act                    /* as the return address has been swapped */
.L\name\()_acts:
    testb $STUB_MUTED, SITE_STUB(%r11, %rax)
    jnz .L\name\()_muted
.L\name\()_must_act:
    lea (%r11, %rax), %rcx
    ACT ftr_entry_action
.L\name\()_leave:
    RESTORE_SCRATCH
    mov -32(%rsp), %rsi
    ret

    APPEND_SLOWLY \name
    FIND_SITE_NEXT \name
.if \may_be_nested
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

LABEL ftr_hooks

BEGIN mcount
    ENTER mcount, %rbp, 1                      /* the function has made its frame */
END mcount
    .globl _mcount
    .set _mcount, mcount

BEGIN __fentry__
    ENTER fentry, %rsp, 0, 1                   /* the function has pushed nothing yet */
END __fentry__

BEGIN_HIDDEN ftr_patched_entry
    ENTER patched, %rsp, 0
END ftr_patched_entry

/* The stub records the exit, which also serves the objects built without this hook. */
BEGIN __return__
    ret
END __return__

/* Called by a stub, so its own return address lies where the stub's did. */
BEGIN_HIDDEN ftr_stub_exit
    SAVE_SCRATCH
    mov (%rsp), %r11                           /* in the stub, so a fixed distance from its site */
    mov STUB_DISTANCE - STUB_CALL_SIZE + SITE_TAG(%r11), %r11d
    add $RECORD_EXIT - RECORD_ENTER, %r11d
    cmpl $0, ftr_gate(%rip)
    jne .Lexit_gated
.Lexit_ungated:
    test %r11d, %r11d
    js .Lexit_special                          /* TAG_ACTS */
.Lexit_open:
    APPEND exit, %rsp
    RESTORE_SCRATCH
    ret

.Lexit_gated:
    ASK_GATE %rsp, .Lexit_ungated, .Lexit_asks
.Lexit_asks:
    mov %rsi, -32(%rsp)
    mov %rsp, %rsi
    jmp .Lexit_tagged
.Lexit_special:
    mov %rsi, -32(%rsp)
    mov %rsp, %rsi
    and $~TAG_ACTS, %r11d
    mov %r11d, %ecx
    FIND_CAPTURE 1, .Lexit_acts
    je .Lexit_has_no_payload
    CALL_HELPER ftr_run_capture
    test %eax, %eax
    jz .Lexit_restore
.Lexit_acts:
    or $TAG_ACTS, %r11d
.Lexit_tagged:
    mov %r11d, %ecx                            /* the tag */
    ACT ftr_exit_action
.Lexit_restore:
    mov -32(%rsp), %rsi
    jmp .Lexit_done
.Lexit_has_no_payload:
    mov -32(%rsp), %rsi
    jmp .Lexit_open

    APPEND_SLOWLY exit, %rsp
END ftr_stub_exit

/* (function, call site). See arch_paired_frame for where the return address is. */
BEGIN __cyg_profile_func_enter
    mov (%rsp), %rcx
    mov %rcx, %rdx                             /* paired_caller */
    sub %rdi, %rdx
    mov %rsi, %rax
    shl $64 - NEAR_HOOK_SHIFT, %rax
    shrd $64 - NEAR_HOOK_SHIFT, %rdx, %rax
    cmp $NEAR_HOOK, %rdx
    cmovb %rax, %rcx
    FIND_SITE paired, %rcx, %rdi
    movslq SITE_FRAME(%r11, %rax), %rcx
    lea (%rsp, %rcx), %rsi                     /* the slot, as an offset from %rsp */
    lea 8(%rbp), %rdx
    cmp $-1, %ecx
    cmove %rdx, %rsi                           /* or, for -1, just above the frame pointer */
    jl .Lpaired_realigned
.Lpaired_located:
    cmpl $0, ftr_gate(%rip)
    jne .Lpaired_gated
.Lpaired_open:
    testb $STUB_SPECIAL, SITE_STUB(%r11, %rax)
    jnz .Lpaired_special
    mov SITE_TAG(%r11, %rax), %r11d
    APPEND paired
    ret

.Lpaired_gated:
    ASK_FOR_FUNCTION .Lpaired_special
    ASK_GATE %rsi, .Lpaired_open, .Lpaired_special
    incw %fs:FILTER_SKIPPED(%rdx)
    testb $STUB_HAS_RULE, SITE_STUB(%r11, %rax)
    jz .Lpaired_done
.Lpaired_special:
    testl $STUB_MUTED, SITE_STUB(%r11, %rax)
    jnz .Lpaired_muted
    lea (%r11, %rax), %rcx
    ACT ftr_entry_action
    ret
.Lpaired_muted:
    testb $STUB_HOOK_OUT, SITE_STUB(%r11, %rax)
    jnz .Lpaired_done
    cmpb $0, ftr_counts_calls(%rip)
    je .Lpaired_done
    lea (%r11, %rax), %rdi
    jmp ftr_count_call
    APPEND_SLOWLY paired
    FIND_SITE_NEXT paired
    mov %rsi, %rdx
    mov (%rsp), %rsi
    mov %rsp, %rcx
    mov %rbp, %r8
    mov %rdi, -16(%rsp)
    CALL_HELPER ftr_paired_site
    mov -16(%rsp), %rdi
    USE_NEW_SITE paired
    ret
    REALIGNED paired
END __cyg_profile_func_enter

BEGIN __cyg_profile_func_exit
    cmpl $0, ftr_gate(%rip)
    jne .Lpaired_exit_gated
.Lpaired_exit_open:
    xor %ecx, %ecx                             /* no caller, as a jump can lead here */
    FIND_SITE paired_exit, %rcx, %rdi
    testb $STUB_SPECIAL, SITE_STUB(%r11, %rax)
    jnz .Lpaired_exit_special
    mov SITE_TAG(%r11, %rax), %r11d
    APPEND paired_exit, %rsp
    ret

.Lpaired_exit_gated:
    ASK_FOR_FUNCTION .Lpaired_exit_asks
    ASK_GATE %rsp, .Lpaired_exit_open, .Lpaired_exit_asks
    ret
.Lpaired_exit_asks:
    xor %ecx, %ecx
    FIND_SITE gated_exit, %rcx, %rdi
.Lpaired_exit_special:
    testl $STUB_MUTED, SITE_STUB(%r11, %rax)
    jnz .Lpaired_exit_muted
    mov %rsi, -32(%rsp)
    mov SITE_TAG(%r11, %rax), %ecx
    mov %rsp, %rsi
    ACT ftr_exit_action
    ret

.Lpaired_exit_muted:
    cmp (%rsp), %rsi                           /* a jump leaves the function's own return address */
    je .Lpaired_exit_done
    cmpb $0, ftr_exit_calls_stay(%rip)
    jne .Lpaired_exit_done
    lea (%r11, %rax), %rdi
    mov (%rsp), %rsi
    CALL_HELPER ftr_muted_exit
    ret

    APPEND_SLOWLY paired_exit, %rsp
    FIND_SITE_NEXT gated_exit
    jmp .Lpaired_exit_new
    FIND_SITE_NEXT paired_exit
.Lpaired_exit_new:
    mov %rsi, -8(%rsp)
    mov %rdi, -16(%rsp)
    xor %esi, %esi
    CALL_HELPER ftr_paired_site
    mov -8(%rsp), %rsi
    mov -16(%rsp), %rdi
    USE_NEW_SITE gated_exit                    /* the action can record it too */
    ret
END __cyg_profile_func_exit

LABEL ftr_hooks_end

ALIAS ftr_mcount, mcount
ALIAS ftr_fentry, __fentry__
ALIAS ftr_paired_enter, __cyg_profile_func_enter
ALIAS ftr_paired_exit, __cyg_profile_func_exit

BEGIN_HIDDEN ftr_record
    mov %edi, %r11d
    APPEND record
    ret
    APPEND_SLOWLY record, %rsi, 1
END ftr_record

BEGIN_HIDDEN ftr_record_with
    mov %edi, %r11d
    mov %rdx, %r8
    mov %rcx, %r9
    lea RECORD_SIZE(%rcx), %r10d               /* one store commits the data and the record */
    START_APPEND with
    lea (%rax, %rcx), %rdi
    add %r9, %rcx
    mov %fs:WRITER_LIMIT(%rdx), %edx
    cmp %rdx, %rcx
    jae .Lwith_slowly
    mov %rax, -40(%rsp)
    xor %edx, %edx
1:  prefetchw 2 * PREFETCH_DISTANCE(%rdi, %rdx)
    .irp at, 0, 8, 16, 24                      /* a surplus half lands in the record's place */
    mov \at(%r8, %rdx), %rax
    mov %rax, \at(%rdi, %rdx)
    .endr
    add $2 * RECORD_SIZE, %rdx
    cmp %r9, %rdx
    jb 1b
    mov -40(%rsp), %rax
    mov ftr_writer@gottpoff(%rip), %rdx
    END_APPEND with, %rsi, %r10d
    ret

    .long RSEQ_SIGNATURE
.Lwith_slowly:
    mov %r11d, %edi
    mov %r8, %rdx
    mov %r9, %rcx
    jmp ftr_record_slowly_with
END ftr_record_with

/* For ACT. The saved scratch registers are just above its return address. */
#define SAVED(offset) 16 + RED_ZONE - offset(%rbp)
BEGIN_HIDDEN act
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, r15, r14, r13, r12
    push %\register
    .endr
    push SAVED(48)                             /* struct arch_registers, from its end */
    .irp register, r10, r9, r8
    push %\register
    .endr
    lea SAVED(0), %rdx
    add $8, %rdx
    push %rdx
    push (%rbp)
    push %rdi
    push SAVED(32)
    push %rbx
    push SAVED(16)
    push SAVED(24)
    push SAVED(8)
    mov %rcx, %rdi
    mov %rsp, %rdx
    and $-16, %rsp
    call *%rax
    mov -REGISTERS_SIZE + 5 * 8(%rbp), %rdi    /* C keeps the rest, or the hook restores them */
    mov -REGISTERS_SIZE + 8 * 8(%rbp), %r8
    mov -REGISTERS_SIZE + 9 * 8(%rbp), %r9
    mov -REGISTERS_SIZE + 10 * 8(%rbp), %r10
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
END act

/* Calls C on an aligned stack, keeping all but %rax, %rcx and %rdx. */
.macro HELPER name, function, first, second
BEGIN_HIDDEN \name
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
HELPER often_skipped, ftr_often_skipped, %rcx, %rsi
HELPER count_call, ftr_count_call, %rcx, %rsi
HELPER entry_site, ftr_entry_site, %rcx, %rsi
