/* Functions that do nothing, instrumented as a compiler would, for measuring the hooks. */
#include "arch/aarch64/assembly.h"

BEGIN_HIDDEN arch_empty
    ret
END arch_empty

BEGIN_HIDDEN arch_empty_pg
    OPEN_FRAME
    mov x0, x30
    bl ftr_mcount
    CLOSE_FRAME
    ret
END arch_empty_pg

BEGIN_HIDDEN arch_nesting_pg
    OPEN_FRAME
    mov x0, x30
    bl ftr_mcount
    bl arch_empty_pg
    CLOSE_FRAME
    ret
END arch_nesting_pg

BEGIN_HIDDEN arch_empty_paired
    OPEN_FRAME
    adr x0, arch_empty_paired
    mov x1, x30
    bl ftr_paired_enter
    adr x0, arch_empty_paired
    ldr x1, [x29, #8]
    bl ftr_paired_exit
    CLOSE_FRAME
    ret
END arch_empty_paired
