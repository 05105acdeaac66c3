/*
 * Runs a compiled capture (contract/values.h), and writes its payload and the call's record
 * straight into the chunk. All of that is one restartable sequence, so whatever is unusual simply
 * gives up, and C starts again. While the steps run:
 *
 *     %r11  the record's tag        %r10  where the payload's RECORD_DATA goes
 *     %rsi  the slot                %rdi  where the next item goes
 *     %r8   the step                %r9   the steps that are missing
 */
#include "arch/contract/values.h"
#include "arch/x86_64/assembly.h"

#define HEADERS_SIZE (RECORD_SIZE + 8) /* the RECORD_DATA, and the part's */
#define PAGE_SIZE 4096

/* Loads a word of an earlier item, or of the registers. */
.macro LOAD_WORD field, to
    movzbl \field(%r8), %eax
    movzbl \field + 1(%r8), %ecx
    mov (%rsp, %rax, 8), %rax
    mov (%rax, %rcx), \to
.endm

/* Loads the step's pointer plus its offset into %rdx, unless the pointer is null. */
.macro LOAD_ADDRESS
    LOAD_WORD STEP_POINTER, %rdx
    cmp $PAGE_SIZE, %rdx
    jb .Lmissing
    movzwl STEP_OFFSET(%r8), %eax
    add %rax, %rdx
.endm

/* Gives up unless the %ecx bytes at %rdx, and two words more, are in one known page. */
.macro CHECK_PAGE
    mov %edx, %eax
    and $PAGE_SIZE - 1, %eax
    add %ecx, %eax
    cmp $PAGE_SIZE - 16, %eax
    ja .Lgive_up
    mov %rdx, %rax
    shr $KNOWN_ADDRESS_BITS, %rax
    jnz .Lgive_up
    mov %edx, %eax
    shr $KNOWN_PAGE_BITS, %eax
    movzwl %ax, %eax                           /* KNOWN_INDEX_BITS */
    mov (%rbx, %rax, 8), %rbp
    mov %rdx, %rax
    shr $KNOWN_PAGE_BITS + KNOWN_INDEX_BITS, %rax
    xor %rbp, %rax
    cmp ftr_page_generation(%rip), %rax
    jne .Lgive_up
.endm

.macro SAVE register, place
    mov %\register, CAPTURE_REGISTERS + 8 * \place(%rsp)
.endm

.macro RESTORE register, place
    mov CAPTURE_REGISTERS + 8 * \place(%rsp), %\register
.endm

/*
 * (%r11 tag, %rsi slot, %rdx the compiled capture), by CALL_HELPER from a hook that has saved its
 * scratch registers. It keeps all but %rax, %rcx and %rdx, and gives 0 unless it gave up.
 */
BEGIN_HIDDEN ftr_run_capture
    sub $CAPTURE_FRAME, %rsp
    .cfi_adjust_cfa_offset CAPTURE_FRAME
    SAVE rdi, 0
    SAVE r8, 1
    SAVE r9, 2
    SAVE r10, 3
    SAVE rbx, 4
    SAVE rbp, 5
    .cfi_rel_offset %rbx, CAPTURE_REGISTERS + 8 * 4
    .cfi_rel_offset %rbp, CAPTURE_REGISTERS + 8 * 5
    mov %rdx, %r8
    xor %r9d, %r9d
    mov ftr_rseq_cs_offset(%rip), %rdx         /* not 0, or nothing would be compiled */
    START_SEQUENCE arch_capture_sequence, .Lstart, %rdx, .Lgive_up
    mov %fs:WRITER_CHUNK(%rdx), %rax
    mov (%rax), %r10d                          /* its `used` */
    or CHUNK_NOTICE(%rax), %r10d
    movzwl COMPILED_ROOM(%r8), %ecx
    add %r10, %rcx
    mov %fs:WRITER_LIMIT(%rdx), %edx
    cmp %rdx, %rcx
    jae .Lgive_up
    add %rax, %r10
    lea HEADERS_SIZE(%r10), %rdi
    prefetchw 2 * PREFETCH_DISTANCE(%r10)
    cmpb $COMPILED_REGISTERS, COMPILED_STATE(%r8)
    je .Lnext

    prefetchw 2 * PREFETCH_DISTANCE + 64(%r10)
    SAVE r12, 6
    SAVE r13, 7
    SAVE r14, 8
    SAVE r15, 9
    lea CAPTURE_REGISTERS(%rsp), %rax
    mov %rax, 8 * MAX_COMPILED_STEPS(%rsp)     /* they count as the last item */
    mov ftr_reading@gottpoff(%rip), %rax
    mov %fs:(%rax), %rax
    test %rax, %rax
    jz .Lgive_up
    mov ftr_process(%rip), %ecx
    xchg %ecx, (%rax)                          /* as in arch_copy_directly */
    mov ftr_known_pages(%rip), %rbx
    jmp .Lnext

.Lother:
    movzbl STEP_INDEX(%r8), %eax
    mov %rdi, (%rsp, %rax, 8)
    cmpb $STEP_OBJECT, (%r8)
    jne .Lno_object
    LOAD_ADDRESS
.Lsized:
    movzbl STEP_SIZE(%r8), %ecx
.Lcopy:
    CHECK_PAGE
    add %rdi, %rcx
    sub %rdi, %rdx
1:  mov (%rdi, %rdx), %rax
    mov %rax, (%rdi)
    mov 8(%rdi, %rdx), %rax
    mov %rax, 8(%rdi)
    add $16, %rdi
    cmp %rcx, %rdi
    jb 1b
    lea 7(%rcx), %rdi
    and $-8, %rdi
    jmp .Lnext

.Lno_object:
    cmpb $STEP_TEXT, (%r8)
    jb .Lcounted_or_stack
    ja .Lvector
    LOAD_ADDRESS
    movzbl STEP_SIZE(%r8), %ecx
    CHECK_PAGE
    mov %rcx, %rbp
    xor %ecx, %ecx
1:  movzbl (%rdx, %rcx), %eax
    mov %al, 8(%rdi, %rcx)
    test %al, %al
    jz 2f
    inc %ecx
    cmp %ebp, %ecx
    jbe 1b
    mov %ebp, %ecx
    or $TEXT_CUT, %ebp
    jmp 3f
2:  mov %ecx, %ebp
3:  mov %rbp, (%rdi)
    lea 8 + 7(%rdi, %rcx), %rdi
    and $-8, %rdi
    jmp .Lnext

.Lcounted_or_stack:
    cmpb $STEP_STACK, (%r8)
    jne 1f
    movzbl STEP_PLACE(%r8), %eax
    lea 8(%rsi, %rax), %rdx
    jmp .Lsized
1:  LOAD_WORD STEP_POINTER, %rdx
    test %rdx, %rdx
    jz .Lmissing
    LOAD_WORD STEP_LENGTH, %rcx
    movzbl STEP_SIZE(%r8), %eax
    mov %rcx, (%rdi)
    cmp %rax, %rcx
    jbe 2f
    mov %eax, %ecx
    or $TEXT_CUT, %eax
    mov %rax, (%rdi)
2:  add $8, %rdi
    test %ecx, %ecx
    jnz .Lcopy
    jmp .Lnext

.Lvector:
    movzbl STEP_PLACE(%r8), %eax
    lea 1f(%rip), %rcx
    lea (%rcx, %rax, 8), %rcx
    jmp *%rcx
    .p2align 3
1:  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    .p2align 3
    movups %xmm\number, (%rdi)
    jmp 2f
    .endr
2:  add $16, %rdi
    jmp .Lnext

.Lmissing:
    movzbl STEP_INDEX(%r8), %eax
    bts %eax, %r9d
    lea no_item(%rip), %rcx                    /* so its own pointers are null too */
    mov %rcx, (%rsp, %rax, 8)
    jmp .Lnext

.Lregister:
    movzbl STEP_PLACE(%r8), %eax
    mov CAPTURE_REGISTERS(%rsp, %rax), %rax
    mov %rax, (%rdi)
    add $8, %rdi
.Lnext:
    add $COMPILED_STEP_SIZE, %r8
    cmpb $STEP_REGISTER, (%r8)
    je .Lregister
    ja .Lother

    lea -HEADERS_SIZE(%rdi), %rax
    sub %r10, %rax                             /* the size of the items */
    shl $16, %eax
    shl $32, %r9
    lea PART_VALUES_NUMBER(%r9, %rax), %rcx
    mov %rcx, RECORD_SIZE(%r10)                /* struct part_header */
    shl $32 + RECORD_DETAIL_SHIFT - 16, %rax
    add data_tag(%rip), %rax
    movq $0, (%r10)                            /* it is not timed */
    mov %rax, 8(%r10)
    add $RECORD_SIZE - 1, %rdi
    and $-RECORD_SIZE, %rdi
    mov ftr_writer@gottpoff(%rip), %rdx
    mov %fs:WRITER_CHUNK(%rdx), %r10
    rdtsc
    mov %eax, (%rdi)                           /* as in END_APPEND */
    mov %edx, 4(%rdi)
    mov %rsi, 6(%rdi)
    mov %r11d, 12(%rdi)
    sub %r10, %rdi
    add $RECORD_SIZE, %edi
    mov %edi, (%r10)                           /* commits it */
.Ldone:
    xor %eax, %eax
.Lleave:
    mov ftr_reading@gottpoff(%rip), %rcx
    mov %fs:(%rcx), %rcx
    test %rcx, %rcx
    jz 1f
    movl $0, (%rcx)                            /* whoever set it: a handler may have jumped away */
1:  RESTORE rdi, 0
    RESTORE r8, 1
    RESTORE r9, 2
    RESTORE r10, 3
    RESTORE rbx, 4
    RESTORE rbp, 5
    .cfi_remember_state
    add $CAPTURE_FRAME, %rsp
    .cfi_adjust_cfa_offset -CAPTURE_FRAME
    ret
    .cfi_restore_state

    .long RSEQ_SIGNATURE
.Lgive_up:
    mov $1, %eax
    jmp .Lleave
END ftr_run_capture

    .section .rodata
    .p2align 3
data_tag:
    .long 0, RECORD_DATA + (8 << RECORD_DETAIL_SHIFT)
no_item:
    .zero LARGEST_COMPILED_ITEM

    .section .data.rel.ro, "aw"
    .p2align 5
LABEL arch_capture_sequence
    .long 0, 0
    .quad .Lstart, .Ldone - .Lstart, .Lgive_up
