/*
 * How far a process's CLOCK_MONOTONIC is from the kernel's own, as both sides find it out. The file
 * describes the namespace of the process's children, so it does not count in the first namespace.
 */
#ifndef FTR_LIBMCOUNT_ABI_CLOCK_H
#define FTR_LIBMCOUNT_ABI_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define TIME_NAMESPACE_PATH "/proc/self/ns/time"
#define TIME_OFFSETS_PATH "/proc/self/timens_offsets"
/* Its inode. */
#define FIRST_TIME_NAMESPACE 0xEFFFFFFAU

enum { TIME_OFFSETS_SIZE = 128 };

static inline int64_t parse_next_number(const char **text)
{
    bool is_negative = false;
    int64_t number = 0;

    for (; **text && (**text < '0' || **text > '9'); ++*text)
        is_negative = **text == '-';
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (**text - '0');
    return is_negative ? -number : number;
}

/* The file starts with "monotonic SECONDS NANOSECONDS", of which only the seconds have a sign. */
static inline int64_t parse_time_offset_ns(const char *text)
{
    int64_t seconds = parse_next_number(&text);

    return seconds * 1000000000 + parse_next_number(&text);
}

#endif
