/*
 * Stands in front of the C library's allocator, so that no library in ftr ever sees it fail. Many
 * of them answer a failure as they answer "there is none": libelf then finds no symbols, libdw no
 * lines, and stdio an empty file. The trace would be wrong and nothing would say so.
 *
 * Only the program ftr links this file. A sanitizer has an allocator of its own.
 */
#include "utils/base/memory.h"

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&                             \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

void *malloc(size_t size)
{
    return allocated(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return allocated(__libc_calloc(count, size));
}

void *realloc(void *memory, size_t size)
{
    void *moved = __libc_realloc(memory, size);

    return size ? allocated(moved) : moved;
}
#endif
