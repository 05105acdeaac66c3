#include "libmcount/base/base.h"

void copy_bytes(void *to, const void *from, size_t size)
{
    typedef uint64_t word_t __attribute__((aligned(1), may_alias));
    size_t i = 0;

    /* Volatile, or the compiler would make these calls of memcpy. */
    for (; i + sizeof(word_t) <= size; i += sizeof(word_t))
        *(volatile word_t *)((char *)to + i) = *(const word_t *)((const char *)from + i);
    for (; i < size; i++)
        ((volatile unsigned char *)to)[i] = ((const unsigned char *)from)[i];
}

bool text_equals(const char *text, const char *other)
{
    for (; *text && *text == *other; text++)
        other++;
    return *text == *other;
}

bool text_contains(const char *text, const char *part)
{
    for (; *text; text++)
        if (text_after(text, part))
            return true;
    return false;
}

char *text_append(char *end, const char *text)
{
    while ((*end = *text++))
        end++;
    return end;
}

/* The compiler emits calls to these two for plain assignments. */
__attribute__((visibility("hidden"))) void *memcpy(void *to, const void *from, size_t size)
{
    copy_bytes(to, from, size);
    return to;
}

__attribute__((visibility("hidden"))) void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}
