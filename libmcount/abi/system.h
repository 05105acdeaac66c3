/* Helpers for the code that both sides compile, which cannot count on libc. */
#ifndef FTR_LIBMCOUNT_ABI_SYSTEM_H
#define FTR_LIBMCOUNT_ABI_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

#ifndef SYSCALL
#error "The includer says how to make a system call, which gives a negative number if it fails."
#endif

static inline size_t text_length(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

/* What follows `prefix`, or null if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

/* A kernel refuses advice that does not exist. qemu-user takes any advice, and follows none. */
static inline bool is_emulated(void)
{
    return SYSCALL(madvise, NULL, 1, -1) == 0;
}

#endif
