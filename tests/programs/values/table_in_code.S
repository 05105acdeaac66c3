/* A `syscall` of any number, in no function, between random bytes from noise.h. */
#include "noise.h"
    mov %edi, %eax
    syscall
    ret
#include "noise.h"

    .section .note.GNU-stack, "", @progbits
