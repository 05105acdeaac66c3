/* Calls through the GOT as an optimiser might leave them. */
#include "macros.h"

/* One call for three paths: 0 is getpid, 1 is getppid, and anything else is a pointer. */
FUNCTION call_chosen
    stp x29, x30, [sp, #-16]!
    mov x16, x0
    cmp x0, #1
    b.hi 2f
    b.eq 1f
    adrp x16, :got:getpid
    ldr x16, [x16, :got_lo12:getpid]
    b 2f
1:  adrp x16, :got:getppid
    ldr x16, [x16, :got_lo12:getppid]
2:  blr x16
    ldp x29, x30, [sp], #16
    ret
END call_chosen

FUNCTION tail_call
    adrp x1, :got:getpid
    ldr x1, [x1, :got_lo12:getpid]
    br x1
END tail_call

FUNCTION call_by_link
    stp x29, x30, [sp, #-16]!
    adrp x30, :got:getuid
    ldr x30, [x30, :got_lo12:getuid]
    blr x30
    ldp x29, x30, [sp], #16
    ret
END call_by_link
