/* Functions that start with each kind of instruction that depends on its own address. */
#include "macros.h"

FUNCTION by_adrp
    adrp x0, seven
    ldr x0, [x0, :lo12:seven]
    ret
END by_adrp

FUNCTION by_adr
    adr x0, seven
    ldr x0, [x0]
    ret
END by_adr

FUNCTION by_b
    b by_adr
END by_b

FUNCTION by_cbz
    cbz x0, 1f
    mov x0, #8
1:  ret
END by_cbz

FUNCTION by_tbnz
    tbnz x0, #33, 1f
    mov x0, #9
1:  ret
END by_tbnz

FUNCTION by_literal
    ldr x0, seven
    ret
END by_literal

FUNCTION looping
    subs x0, x0, #1
    b.ne looping
    ret
END looping

    .section .rodata
    .p2align 3
seven:
    .quad 7
