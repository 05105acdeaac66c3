/* Takes a muted function's hook out of the code, where the system allows that. */
#include <errno.h>
#include <sys/mman.h>

#include "libmcount/emulation.h"
#include "libmcount/runtime.h"

/* The page stays executable throughout, since other threads may be running on it. */
void mute_hook_call(uintptr_t hook_return)
{
    struct code_change change = arch_disable_call(hook_return);
    uintptr_t page = (uintptr_t)change.place & -ARCH_PAGE_SIZE;
    bool was_writable;

    if (!change.place)
        return;
    /* A program that has made its own code writable must find it so afterwards. */
    was_writable = SYSCALL(madvise, page, ARCH_PAGE_SIZE, MADV_POPULATE_WRITE) == 0;
    /* Where the advice is refused even for our own data, there is no telling. */
    if (!was_writable && SYSCALL(madvise, &ftr_gate, ARCH_PAGE_SIZE, MADV_POPULATE_WRITE))
        return;
    if (was_writable && advice_is_ignored()) {
        /* The emulator checks a buffer before the descriptor. Without its word, leave the code. */
        if (SYSCALL(read, -1, page, 1) != -EFAULT)
            return;
        was_writable = false;
    }
    if (!was_writable &&
        SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC))
        return;
    shared_store(change.place, change.value);
    __builtin___clear_cache((char *)change.place, (char *)(change.place + 1));
    if (!was_writable)
        SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_EXEC);
}
