/*
 * A seccomp filter may kill a process for the system call that reads, and even for asking whether
 * there is a filter. So the ways to install one are watched, and after that pointers are not
 * followed.
 */
#include "libmcount/peek.h"

#include <errno.h>
#include <sys/uio.h>

enum permission { PEEK_UNDECIDED, PEEK_ALLOWED, PEEK_FORBIDDEN };

static uint32_t permission;

void forbid_peeking(void)
{
    pages_give_up();
    shared_store(&permission, PEEK_FORBIDDEN);
    if (runtime.pool)
        shared_store(&runtime.pool->sandboxed, 1);
}

/* A filter outlives exec, and only the pool can tell a new image that there may be one. */
static bool may_peek(void)
{
    if (shared_load(&permission) == PEEK_UNDECIDED)
        shared_replace(&permission, PEEK_UNDECIDED,
                       shared_load(&runtime.pool->sandboxed) ? PEEK_FORBIDDEN : PEEK_ALLOWED);
    return shared_load(&permission) == PEEK_ALLOWED;
}

/* Not by the process's id: its first thread may be gone. */
static long read_own_memory(void *to, uintptr_t address, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)address, size};
    long thread = SYSCALL(gettid);

    return SYSCALL(process_vm_readv, thread, &local, 1, &remote, 1, 0);
}

bool peek_through_kernel(void *to, uintptr_t address, size_t size)
{
    return read_own_memory(to, address, size) == (long)size;
}

bool peek(void *to, uintptr_t address, size_t size)
{
    uint64_t generation = pages_generation();
    long copied;

    if (!may_peek())
        return false;
    copied = read_own_memory(to, address, size);
    if (copied == -EPERM || copied == -EACCES || copied == -ENOSYS)
        forbid_peeking();
    if (copied != (long)size)
        return false;
    pages_learn(address, generation);
    return true;
}

bool peek_stack(void *to, uintptr_t address, size_t size)
{
    if (pages_generation() && peek(to, address, size))
        return true;
    if (!arch_is_readable(address))
        return false;
    copy_bytes(to, (const void *)address, size);
    return true;
}
