/* For the assembly files. */
/* clang-format off */
.macro FUNCTION name
    .globl \name
    .type \name, %function
\name:
.endm

.macro END name
    .size \name, . - \name
.endm

    .section .note.GNU-stack, "", %progbits
    .text
