#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#include "arch/contract/hooks.h"

/* The kernel reads a futex before it waits, and recording needs that system call in any case. */
bool arch_is_readable(uintptr_t address)
{
    struct timespec at_once = {0, 0};
    /* A word that has this value costs a sleep of the timer's slack. */
    const long unusual = 0x6b9d31e7;

    return arch_syscall(SYS_futex, address & ~3UL, FUTEX_WAIT_PRIVATE, unusual, (long)&at_once, 0,
                        0) != -EFAULT;
}
