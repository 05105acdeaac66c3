/* Functions that start in every way that matters to patching. Each is long f(long, long (*)(long)). */
.macro FUNCTION name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro SAVE register
    push %\register
    .cfi_adjust_cfa_offset 8
.endm

.macro RESTORE register
    pop %\register
    .cfi_adjust_cfa_offset -8
.endm

    .data
    .p2align 4
number:
    .quad 1000, 0
    .section .data.rel.ro, "aw"
pointer:
    .quad helper
label:
    .quad .Lcomputed

    .text
FUNCTION helper
    lea 7(%rdi), %rax
    ret
END helper

FUNCTION landing_pad
    endbr64
    mov %rdi, %rax
    inc %rax
    ret
END landing_pad

FUNCTION relative_load
    mov number(%rip), %rax
    add %rdi, %rax
    ret
END relative_load

FUNCTION relative_with_immediate
    cmpw $1000, number(%rip)
    sete %al
    movzbl %al, %eax
    ret
END relative_with_immediate

FUNCTION relative_vector
    pshufd $0, number(%rip), %xmm0
    movq %xmm0, %rax
    ret
END relative_vector

FUNCTION short_branch
    test %edi, %edi
    jz 1f
    mov $5, %eax
    ret
1:  mov $6, %eax
    ret
END short_branch

FUNCTION long_branch
    test %edi, %edi
    {disp32} jnz helper
    mov $8, %eax
    ret
END long_branch

FUNCTION short_jump
    xor %eax, %eax
    jmp 1f
    nop
1:  add %rdi, %rax
    ret
END short_jump

FUNCTION only_a_jump
    {disp32} jmp helper
END only_a_jump

FUNCTION direct_call
    SAVE rbx
    call helper
    RESTORE rbx
    inc %rax
    ret
END direct_call

FUNCTION relative_call
    SAVE rbx
    call *pointer(%rip)
    RESTORE rbx
    ret
END relative_call

FUNCTION library_call
    SAVE rbx
    call *labs@GOTPCREL(%rip)
    RESTORE rbx
    ret
END library_call

FUNCTION register_call
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call *%rsi
    RESTORE rcx
    ret
END register_call

FUNCTION call_that_ends_early
    SAVE rbx
    call *%rsi
    RESTORE rbx
    inc %rax
    ret
END call_that_ends_early

FUNCTION call_by_stack
    SAVE rsi
    nop
    call *(%rsp)
    RESTORE rsi
    ret
END call_by_stack

FUNCTION loop_at_start
1:  lea 3(%rdi), %rdi
    cmp $50, %rdi
    jl 1b
    mov %rdi, %rax
    ret
END loop_at_start

FUNCTION loop_near_start
    xor %eax, %eax
1:  add $2, %rax
    test $1, %dil
    jz 2f
    inc %rax
2:  dec %rdi
    jns 1b
    ret
END loop_near_start

FUNCTION own_tail_call
    SAVE rbx
    call helper
    RESTORE rbx
    mov %rax, %rdi
    cmp $14, %rax
    jl own_tail_call
    ret
END own_tail_call

FUNCTION padded
    mov %edi, %eax
    ret
END padded

FUNCTION loop_with_call
    SAVE rbx
1:  call helper
    mov %rax, %rdi
    cmp $50, %rax
    jl 1b
    RESTORE rbx
    ret
END loop_with_call

FUNCTION entered_from_outside
    xor %edi, %edi
.Lside_entrance:
    lea 9(%rdi), %rax
    ret
END entered_from_outside

FUNCTION outer
    mov $20, %eax
    test %edi, %edi
    jz 1f
    .globl inner
    .type inner, @function
inner:
    mov %edi, %eax
1:  add $30, %rax
    ret
    .size inner, . - inner
END outer

FUNCTION case_at_start
    xor %eax, %eax
.Lcase_again:
    inc %rax
    xor %ecx, %ecx
    cmp $3, %rax
    setge %cl
    lea .Lcases(%rip), %rdx
    movslq (%rdx, %rcx, 4), %rcx
    add %rdx, %rcx
    jmp *%rcx
.Lcase_done:
    ret
END case_at_start

FUNCTION label_at_start
    xor %eax, %eax
.Lcomputed:
    inc %rax
    cmp $3, %rax
    je 1f
    mov label(%rip), %rcx
    jmp *%rcx
1:  ret
END label_at_start

FUNCTION loop_through_cold
    cmp $3, %rdi
    jl loop_through_cold.cold
    mov %rdi, %rax
    ret
END loop_through_cold

FUNCTION loop_through_cold.cold
    add $1, %rdi
    jmp loop_through_cold
END loop_through_cold.cold

FUNCTION reads_return_address
    SAVE rbx
    mov 8(%rsp), %rax
    movzbl -1(%rax), %eax
    RESTORE rbx
    ret
END reads_return_address

FUNCTION pops_return_address
    SAVE rbx
    SAVE rbp
    SAVE r12
    RESTORE r12
    RESTORE rbp
    RESTORE rbx
    RESTORE rcx
    .cfi_register %rip, %rcx
    SAVE rcx
    .cfi_restore %rip
    movzbl -1(%rcx), %eax
    ret
END pops_return_address

FUNCTION jumps_to_reader
    {disp32} jmp reads_return_address
END jumps_to_reader

FUNCTION count_branch
    mov %edi, %ecx
    jrcxz 1f
    inc %ecx
1:  mov %ecx, %eax
    ret
END count_branch

FUNCTION cramped
    mov %edi, %eax
    ret
END cramped
    .type neighbour, @function
neighbour:
    mov $11, %eax
    ret
    .size neighbour, . - neighbour

    .skip 1024, 0xcc
FUNCTION enters_another
    jmp .Lside_entrance
END enters_another

    .section .rodata
.Lcases:
    .long .Lcase_again - .Lcases, .Lcase_done - .Lcases

    .section .note.GNU-stack, "", @progbits
