/* Numbers that no other process can guess. glibc has arc4random only from 2.36 on. */
#ifndef FTR_UTILS_BASE_RANDOM_H
#define FTR_UTILS_BASE_RANDOM_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

static inline uint64_t random_bits(void)
{
    uint64_t bits;

    if (getentropy(&bits, sizeof bits))
        abort();
    return bits;
}

#endif
