/* Diverts libc's and the loader's calls that change mappings, to forget all known pages first. */
#include <sys/mman.h>
#include <sys/prctl.h>

#include "libmcount/patch/patch.h"

enum { ADDRESS, SIZE, PROTECTION, FLAGS, ADVICE = PROTECTION, NEW_SIZE = PROTECTION };

/* Code has been loaded that the recorder has yet to look at. The loader's lock guards this. */
static bool awaits_scan = true;

static bool is_plain_memory(long flags)
{
    return (flags & (MAP_TYPE | MAP_ANONYMOUS | MAP_HUGETLB)) == (MAP_PRIVATE | MAP_ANONYMOUS);
}

static bool makes_code(long number, const long *arguments)
{
    return (number == SYS_mmap || number == SYS_mprotect) && arguments[PROTECTION] & PROT_EXEC;
}

/* A page can still be read after these. */
static bool is_harmless_advice(int advice)
{
    return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_HUGEPAGE ||
           advice == MADV_NOHUGEPAGE;
}

/* The usual ways to get more memory, and those by which allocators give it back. */
static bool takes_nothing(long number, const long *arguments)
{
    switch (number) {
    case SYS_mmap:
        return is_plain_memory(arguments[FLAGS]) && !(arguments[FLAGS] & MAP_FIXED);
    case SYS_mprotect:
        return arguments[PROTECTION] & PROT_READ;
    case SYS_brk:
        return !arguments[ADDRESS] || arguments[ADDRESS] >= SYSCALL(brk, 0);
    case SYS_madvise:
        return is_harmless_advice(arguments[ADVICE]);
    default:
        return false;
    }
}

/* After the others, a page can become unreadable with no further call: at a fork, or by its key. */
static bool is_over_on_return(long number, const long *arguments)
{
    switch (number) {
    case SYS_madvise:
        return (int)arguments[ADVICE] != MADV_DONTFORK;
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_brk:
        return true;
    default:
        return false;
    }
}

static long on_libc_call(long number, const long *arguments)
{
    bool was_excluded, moves_excluded;
    long result;

    if (makes_code(number, arguments))
        pages_give_up(SLOW_GENERATED_CODE, 0);
    if (!is_over_on_return(number, arguments))
        pages_give_up(SLOW_UNFOLLOWED_CALL, 0);
    if (takes_nothing(number, arguments))
        return make_call(number, arguments);
    pages_suspend();
    /* First, as another thread may map a file there as soon as the call is made. */
    was_excluded = number == SYS_munmap && pages_include(arguments[ADDRESS], arguments[SIZE]);
    moves_excluded = number == SYS_mremap && pages_are_excluded(arguments[ADDRESS]);
    result = make_call(number, arguments);
    if (result < 0 && was_excluded)
        pages_exclude(arguments[ADDRESS], arguments[SIZE]);
    if (result >= 0 && number == SYS_mmap && !is_plain_memory(arguments[FLAGS]))
        pages_exclude(result, arguments[SIZE]);
    if (result >= 0 && moves_excluded)
        pages_exclude(result, arguments[NEW_SIZE]);
    pages_resume();
    return result;
}

/* Its files are not excluded: no program survives the shrinking of its libraries. */
static long on_loader_call(long number, const long *arguments)
{
    long result;

    pages_suspend();
    result = make_call(number, arguments);
    if (makes_code(number, arguments) && !awaits_scan)
        awaits_scan = true;
    else
        pages_resume();
    return result;
}

static long before_any_call(long number, const long *arguments)
{
    if (changes_mappings(number))
        pages_give_up(SLOW_UNFOLLOWED_CALL, 0);
    /* The caller may have got past the wrapper. */
    if (number == SYS_seccomp || (number == SYS_prctl && arguments[0] == PR_SET_SECCOMP))
        forbid_peeking();
    return number;
}

bool mappings_watch(const struct extent *extent, const struct system_calls *calls)
{
    call_handler_t *handler = extent->start == _r_debug.r_ldbase ? on_loader_call : on_libc_call;

    return extent_divert(extent, calls, handler, before_any_call);
}

void mappings_settle(void)
{
    if (!awaits_scan)
        return;
    awaits_scan = false;
    pages_resume();
}
