/* See arch/contract/values.h. */
#include <sys/syscall.h>

#include "arch/aarch64/assembly.h"

/* perf numbers the cycle counter after the 31 event counters. */
BEGIN_HIDDEN arch_read_counter
    and w0, w0, #31
    adr x16, 1f
    add x16, x16, w0, uxtw #3
    /* Or it could run ahead of the instructions that it is to count. */
    isb
    br x16
1:  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    mrs x0, pmevcntr\n\()_el0
    ret
    .endr
    mrs x0, pmccntr_el0
    ret
END arch_read_counter

BEGIN_HIDDEN arch_call_in_clone
    /* Without the flags that give them a meaning, clone ignores the arguments after the stack. */
    mov x9, x1
    mov x1, #0
    mov x8, #SYS_clone
    svc #0
    cbz x0, 1f
    ret
1:  .cfi_undefined x30
    mov x0, x2
    blr x9
    mov x0, #0
    mov x8, #SYS_exit
    svc #0
    brk #0
END arch_call_in_clone
