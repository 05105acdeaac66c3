/* Wrappers that cannot be C, because the wrapped function depends on its caller's frame. */
#include <sys/syscall.h>

#include "arch/aarch64/assembly.h"

#define VFORK_FLAGS 0x4111 /* CLONE_VM | CLONE_VFORK | SIGCHLD */

/* The child returns first and tramples the stack, so there is no frame across the system call. */
    .globl __vfork
    .set __vfork, vfork
BEGIN vfork
    OPEN_FRAME
    bl ftr_before_vfork
    CLOSE_FRAME
    mov x0, #VFORK_FLAGS
    mov x1, #0
    mov x8, #SYS_clone
    svc #0
    cbz x0, 1f
    b ftr_after_vfork
1:  ret
END vfork

/*
 * Calls ftr_before_NAME(first argument, second argument, where the return address is), then jumps
 * to the function that it returns, with the arguments and the stack as they were.
 */
.macro FORWARD name
BEGIN \name
    OPEN_FRAME 64
    ARGUMENTS stp
    add x2, x29, #8
    bl ftr_before_\name
    mov x16, x0
    ARGUMENTS ldp
    CLOSE_FRAME 64
    br x16
END \name
.endm

.irp name, dlopen, dlmopen, dlsym, dlvsym, makecontext, setcontext, swapcontext, syscall
FORWARD \name
.endr

/* glibc xors a jump buffer's stack pointer with a private guard. A buffer of our own reveals it. */
#define JUMP_BUFFER_ROOM 320
#define JUMP_BUFFER_SP 104
BEGIN_HIDDEN arch_jump_stack
    OPEN_FRAME JUMP_BUFFER_ROOM
    ldr x0, [x0, #JUMP_BUFFER_SP]
    str x0, [x29, #-8]
    mov x0, sp
    bl _setjmp
    ldr x0, [x29, #-8]
    ldr x1, [sp, #JUMP_BUFFER_SP]
    mov x2, sp
    eor x1, x1, x2
    eor x0, x0, x1
    CLOSE_FRAME JUMP_BUFFER_ROOM
    ret
END arch_jump_stack
