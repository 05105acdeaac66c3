/* Whole numbers as text, for loops in which printf would take most of the time. */
#ifndef FTR_UTILS_BASE_DIGITS_H
#define FTR_UTILS_BASE_DIGITS_H

#include "utils/base/bytes.h"

typedef unsigned __int128 wide_t;

/* The base is 8, 10 or 16, and a constant. */
ALWAYS_INLINE void put_digits(bytes_t *out, const char *prefix, wide_t value, unsigned base)
{
    char digits[48], *first = digits + sizeof digits;
    uint64_t rest;

    for (; value >> 64; value /= base)
        *--first = "0123456789abcdef"[value % base];
    rest = value;
    do
        *--first = "0123456789abcdef"[rest % base];
    while (rest /= base);
    for (size_t left = strlen(prefix); left--;)
        *--first = prefix[left];
    bytes_put(out, first, digits + sizeof digits - first);
}

#endif
