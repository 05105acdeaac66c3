/* Saves the vector registers around the few calls that a hook makes into libc, and reads them. */
#include "arch/aarch64/assembly.h"

.macro SAVE n
    str q\n, [x0], #16
.endm

.macro RESTORE n
    ldr q\n, [x0], #16
.endm

.macro READ n
    str q\n, [x1]
    ret
.endm

BEGIN_HIDDEN arch_save_vectors
    EACH_VECTOR SAVE
    mrs x1, fpsr
    str x1, [x0]
    ret
END arch_save_vectors

BEGIN_HIDDEN arch_restore_vectors
    EACH_VECTOR RESTORE
    ldr x1, [x0]
    msr fpsr, x1
    ret
END arch_restore_vectors

/* (index, to) */
BEGIN_HIDDEN ftr_read_vector
    adr x16, 1f
    add x16, x16, w0, uxtw #3
    br x16
1:  EACH_VECTOR READ
END ftr_read_vector
