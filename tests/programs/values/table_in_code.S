/* The bytes of a `syscall` in no function, beside random ones from noise.h. */
#include <sys/syscall.h>

#include "noise.h"
#if defined(AMID_TABLES)
    mov $SYS_munmap, %eax
#endif
    syscall
#if defined(AFTER_TABLE)
    .fill 2048, 1, 0x90
#else
#include "noise.h"
#endif

    .section .note.GNU-stack, "", @progbits
