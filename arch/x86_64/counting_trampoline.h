/*
 * Where calls may be counted, a trampoline has room for the increment. A counted call then makes no
 * call and no jump beyond those of its patch:
 *
 *     uncounted:  mov -8(%rsp), %rax
 *     timed:      call *hook(%rip)
 *                 jmp moved
 *     start:      jmp timed          the runtime fills the rest of the room, and replaces this last
 *     moved:      ...
 */
#ifndef FTR_ARCH_COUNTING_TRAMPOLINE_H
#define FTR_ARCH_COUNTING_TRAMPOLINE_H

enum {
    SHORT_JUMP = 0xeb,
    SHORT_JUMP_SIZE = 2,
    COUNTING_ROOM_SIZE = 45,
    /* How far before the start they are. */
    TIMED_DISTANCE = 6 + SHORT_JUMP_SIZE,
    UNCOUNTED_DISTANCE = 5 + TIMED_DISTANCE,
};

#endif
