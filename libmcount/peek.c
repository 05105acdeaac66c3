/*
 * Reads through the program's pointers. The kernel does the copying, so a pointer may be wild, or
 * its page be unmapped by another thread at any moment, and no signal comes of it.
 *
 * A seccomp filter may kill a process for that system call, and even for asking whether there is a
 * filter. So the two ways to install one are watched, and after that pointers are not followed.
 */
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libmcount/capture.h"

enum permission { PEEK_UNDECIDED, PEEK_ALLOWED, PEEK_FORBIDDEN };

static uint32_t permission;

static void forbid_peeking(void)
{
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

static bool is_beside_stack(const struct peeker *peeker, uintptr_t address)
{
    return (address ^ (uintptr_t)peeker->stack) < ARCH_PAGE_SIZE;
}

bool peek_stack(struct peeker *peeker, void *to, uintptr_t address, size_t size)
{
    if (!is_beside_stack(peeker, address) && !arch_is_readable(address))
        return false;
    copy_bytes(to, (const void *)address, size);
    return true;
}

bool peek(struct peeker *peeker, void *to, uintptr_t address, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)address, size};
    long copied;

    if (is_beside_stack(peeker, address))
        return peek_stack(peeker, to, address, size);
    if (address < ARCH_PAGE_SIZE || !may_peek())
        return false;
    /* Not the process's id: its first thread may be gone. */
    if (!peeker->thread)
        peeker->thread = SYSCALL(gettid);
    copied = SYSCALL(process_vm_readv, peeker->thread, &local, 1, &remote, 1, 0);
    if (copied == -EPERM || copied == -EACCES || copied == -ENOSYS)
        forbid_peeking();
    return copied == (long)size;
}

void *ftr_before_prctl(int option)
{
    if (option == PR_SET_SECCOMP)
        forbid_peeking();
    return NEXT(prctl);
}

void *ftr_before_syscall(long number, int first)
{
    if ((number == SYS_prctl && first == PR_SET_SECCOMP) ||
        (number == SYS_seccomp &&
         (first == SECCOMP_SET_MODE_STRICT || first == SECCOMP_SET_MODE_FILTER)))
        forbid_peeking();
    return NEXT(syscall);
}
