/*
 * Stands in front of the C library's allocator, so that no library in ftr ever sees it fail. Many
 * of them answer a failure as they answer "there is none": libelf then finds no symbols, libdw no
 * lines, and stdio an empty file. The trace would be wrong and nothing would say so.
 *
 * It has all the functions that take or give a block, since the user may preload another allocator
 * for the traced program. Only the program ftr links this file. A sanitizer has an allocator of its
 * own.
 */
#include <malloc.h>
#include <stdint.h>

#include "utils/base/memory.h"

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&                             \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

void free(void *memory)
{
    __libc_free(memory);
}

void *memalign(size_t alignment, size_t size)
{
    return allocated(__libc_memalign(alignment, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    *memory = memalign(alignment, size);
    return 0;
}

void *reallocarray(void *memory, size_t count, size_t size)
{
    return realloc(memory, __builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size);
}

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
