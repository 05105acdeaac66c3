# As much of a kernel as a processor trace shows: system calls, a timer, and a change of threads.
# It never runs; tests/e2e/pt_machine.py knows its branches.
        .macro function name
        .globl \name
        .type \name, @function
\name:
        .endm

        .text
        function _text
        ud2
        .size _text, . - _text

        function entry_SYSCALL_64
        swapgs
        call do_syscall_64
after_syscall:
        swapgs
        sysretq
        .size entry_SYSCALL_64, . - entry_SYSCALL_64

        function do_syscall_64
        call __x86_indirect_thunk_rax
after_thunk:
        jmp __x86_return_thunk
        .size do_syscall_64, . - do_syscall_64

        function __x86_indirect_thunk_rax
        call 1f
speculation_trap:
        int3
1:      mov %rax, (%rsp)
        ret
        .size __x86_indirect_thunk_rax, . - __x86_indirect_thunk_rax

        function __x86_return_thunk
        ret
        .size __x86_return_thunk, . - __x86_return_thunk

        function sys_anything
        nop
        ret
        .size sys_anything, . - sys_anything

        function timer_interrupt
        call schedule
after_schedule:
        iretq
        .size timer_interrupt, . - timer_interrupt

        function schedule
        call switch_mm
after_switch_mm:
        call __switch_to_asm
after_switch:
        ret
        .size schedule, . - schedule

        function switch_mm
        mov %rax, %cr3
        mov %rdx, %cr3
        ret
        .size switch_mm, . - switch_mm

        function __switch_to_asm
        mov %rsi, %rsp
        jmp __switch_to
        .size __switch_to_asm, . - __switch_to_asm

        function __switch_to
        nop
        ret
        .size __switch_to, . - __switch_to

        function ret_from_fork
        nop
        iretq
        .size ret_from_fork, . - ret_from_fork
