#include "libmcount/runtime.h"

void copy_bytes(void *to, const void *from, size_t size)
{
    /* Volatile, or the compiler would make this a call of memcpy. */
    for (size_t i = 0; i < size; i++)
        ((volatile unsigned char *)to)[i] = ((const unsigned char *)from)[i];
}

size_t text_length(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

const char *text_after(const char *text, const char *prefix)
{
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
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
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = ((const char *)from)[i];
    return to;
}

__attribute__((visibility("hidden"))) void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    return to;
}
