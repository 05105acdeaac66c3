#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/contract/hooks.h"

/* A hook may need it before libc can be called. Even for no bytes, madvise checks alignment. */
uintptr_t arch_page_size(void)
{
    static uintptr_t found;
    uintptr_t size = __atomic_load_n(&found, __ATOMIC_RELAXED);

    if (size)
        return size;
    for (size = 4096; size < ARCH_LARGEST_PAGE; size *= 4)
        if (arch_syscall(SYS_madvise, ((long)&ftr_process & -ARCH_LARGEST_PAGE) + size, 0,
                         MADV_NORMAL, 0, 0, 0) == 0)
            break;
    __atomic_store_n(&found, size, __ATOMIC_RELAXED);
    return size;
}
