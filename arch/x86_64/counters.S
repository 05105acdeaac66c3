/* See arch/contract/values.h. */
#include <sys/syscall.h>

#include "arch/common/assembly.h"

BEGIN_HIDDEN arch_read_counter
    mov %edi, %ecx
    /* Or it could run ahead of the instructions that it is to count. */
    lfence
    rdpmc
    shl $32, %rdx
    or %rdx, %rax
    ret
END arch_read_counter

BEGIN_HIDDEN arch_call_in_clone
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
END arch_call_in_clone
