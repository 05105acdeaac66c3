/* What a site's `frame` holds. */
#ifndef FTR_ARCH_FRAMES_H
#define FTR_ARCH_FRAMES_H

/* The offset of the caller's stack pointer from x29, plus these. 0 if it is not known. */
enum {
    FRAME_KEY = 3,     /* that has signed the return address */
    FRAME_FROM_SP = 4, /* the offset is from the stack pointer at the call of the hook */
    FRAME_FLAGS = 7,
};

#endif
