/* The hooks' tables, and how to unwind through the stubs among them. */
#include "arch/common/tables.h"
#include "arch/x86_64/layouts.h"

/*
 * One FDE tells every unwinder how to pass the stubs. In a stub the stack pointer is the caller's,
 * and the return address is the site's caller; a primer is the end of an entry hook.
 */
#define PLACE 0x80, 0, 0x08, SITE_SIZE - 1, 0x1a /* breg16 0; const1u; and */
#define IF_AT(place, shift) PLACE, 0x08, place, 0x29, 0x30 + shift, 0x24, 0x22 /* eq; shl; plus */
#define CALLERS_STACK 0x77, 0, IF_AT(PRIMER_CALL, 3), IF_AT(PRIMER_START, 4), IF_AT(PRIMER_POP, 4)
#define CALLERS_STACK_SIZE 35
/* def_cfa_expression */
#define CFA_RULE 0x0f, CALLERS_STACK_SIZE, CALLERS_STACK
/* const1u PRIMER_START; ge; bra to IN_PRIMER */
#define IF_IN_PRIMER PLACE, 0x08, PRIMER_START, 0x2a, 0x28, IN_STUB_SIZE, 0
/* breg16 0; const1s -SITE_SIZE; and; the sum */
#define ITS_SITE 0x80, 0, 0x09, 256 - SITE_SIZE, 0x1a, PLUS_STUB_DISTANCE
/* Or the slot, if the stub has been taken out: dup; deref; breg7 -8; deref; ne; bra; drop; breg7 -8 */
#define OR_SLOT 0x12, 0x06, 0x77, 0x78, 0x06, 0x2e, 0x28, 3, 0, 0x13, 0x77, 0x78
/* and skip to the end */
#define IN_STUB ITS_SITE, OR_SLOT, 0x2f, CALLERS_STACK_SIZE + 2, 0
#define IN_STUB_SIZE 26
/* lit8; minus */
#define IN_PRIMER CALLERS_STACK, 0x38, 0x1c
/* expression %rip */
#define RIP_RULE 0x10, 16, 11 + IN_STUB_SIZE + CALLERS_STACK_SIZE + 2, IF_IN_PRIMER, IN_STUB, IN_PRIMER

.macro DESCRIBE_STUBS
    .cfi_personality 0x1b, ftr_stub_personality
.endm

.macro COMMON_ENTRY
    .asciz "zPR"
    /* Code and data alignment, %rip, the augmentation's size, and an absolute personality. */
    .byte 1, 0x78, 16, 10, 0
    .org ftr_unwind_table + UNWIND_PERSONALITY
    .8byte 0
    .byte 0x1b
.endm

TABLES 4096, DESCRIBE_STUBS, COMMON_ENTRY, CFA_RULE, RIP_RULE
