/*
 * A seccomp filter may kill a process for the system call that reads, and even for asking whether
 * there is a filter. So the ways to install one are watched, and after that pointers are not
 * followed.
 */
#include "libmcount/values/values.h"

/* A filter outlives exec, and only the pool can tell a new image that there may be one. */
static bool may_peek(void)
{
    if (shared_load(&runtime.peeking) == PEEK_UNDECIDED)
        shared_replace(&runtime.peeking, PEEK_UNDECIDED,
                       shared_load(&runtime.pool->sandboxed) ? PEEK_FORBIDDEN : PEEK_ALLOWED);
    return shared_load(&runtime.peeking) == PEEK_ALLOWED;
}

/* Where no read is ever direct, that is no news. */
static void tell_if_slow(void)
{
    uint32_t cause = ftr_rseq_cs_offset ? pages_why_given_up() : SLOW_NO_RSEQ;

    if (ARCH_READS_DIRECTLY && cause)
        shared_replace(&runtime.pool->slow_reads, 0, cause);
}

bool peek(void *to, uintptr_t address, size_t size)
{
    /* Taken first: if a page goes after the kernel has read it, this generation is over. */
    uint64_t generation = pages_generation();
    long copied;

    if (!may_peek())
        return false;
    copied = read_through_kernel(to, address, size);
    if (copied == -EPERM || copied == -EACCES || copied == -ENOSYS)
        forbid_peeking();
    if (copied != (long)size)
        return false;
    pages_learn(address, generation);
    if (!shared_load(&runtime.pool->slow_reads))
        tell_if_slow();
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
