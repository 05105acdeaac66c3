/*
 * Passes for glibc's loader, with one of the ways in which a compiler can lay out a system call.
 * unmap_inline(page) unmaps that page.
 */
#include <sys/syscall.h>

.macro FUNCTION name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro END name
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

FUNCTION never_called
    .irp number, SYS_mmap, SYS_munmap, SYS_mprotect
    mov $\number, %eax
    syscall
    .endr
END never_called

FUNCTION unmap_inline
#if defined(BETWEEN) /* as in mmap, from glibc 2.39 on */
    xor %esi, %esi
    mov $SYS_munmap, %eax
    or $4096, %esi
    syscall
#elif defined(IN_REGISTER)
    mov $SYS_munmap, %edx
    mov $4096, %esi
    mov %edx, %eax
    syscall
#elif defined(BY_JUMP)
    mov $4096, %esi
    mov $SYS_munmap, %eax
    test %rdi, %rdi
    jnz 1f
    mov $SYS_getpid, %eax
1:  syscall
#endif
END unmap_inline

    .data
    .globl _rtld_global_ro
_rtld_global_ro:
    .quad 0

    .section .note.GNU-stack, "", @progbits
