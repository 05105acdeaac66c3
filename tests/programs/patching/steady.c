/* Preloaded, this makes runs repeat: Duktape seeds itself from the time and a heap address. */
#include "case.h"

#include <sys/mman.h>

enum { ALIGNMENT = 16, HEAP_SIZE = 1 << 30 };

int gettimeofday(struct timeval *now, void *zone)
{
    (void)zone;
    *now = (struct timeval){1, 0};
    return 0;
}

void *malloc(size_t size)
{
    static char *next;
    char *block;

    if (!next)
        next = mmap((void *)0x200000000, HEAP_SIZE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    block = next + ALIGNMENT;
    ((size_t *)block)[-1] = size;
    next = block + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return block;
}

void *realloc(void *old, size_t size)
{
    size_t old_size = old ? ((size_t *)old)[-1] : 0;

    return old && size <= old_size ? old : memcpy(malloc(size), old ? old : "", old_size);
}

void free(void *block)
{
    (void)block;
}
