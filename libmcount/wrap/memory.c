/* mlockall fails if the whole address space is over the limit, so the runtime's must not count. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "libmcount/wrap/wrap.h"

struct maps_line {
    uintptr_t start;
    uintptr_t end;
    bool is_pool;
};

struct maps {
    long file;
    long next;
    long size;
    char text[512];
};

static char next_byte(struct maps *maps)
{
    if (maps->next == maps->size) {
        maps->size = SYSCALL(read, maps->file, maps->text, sizeof maps->text);
        maps->next = 0;
    }
    return maps->next < maps->size ? maps->text[maps->next++] : '\0';
}

static uintptr_t next_number(struct maps *maps)
{
    uintptr_t number = 0;

    for (char digit; (digit = next_byte(maps)) >= '0';)
        number = 16 * number + (digit >= 'a' ? digit - 'a' + 10 : digit - '0');
    return number;
}

static bool next_mapping(struct maps *maps, struct maps_line *mapping)
{
    char rest[128] = {0};
    size_t length = 0;

    mapping->start = next_number(maps);
    mapping->end = next_number(maps);
    for (char byte; (byte = next_byte(maps)) && byte != '\n';)
        if (length < sizeof rest - 1)
            rest[length++] = byte;
    mapping->is_pool = text_contains(rest, " /memfd:ftr (deleted)");
    return mapping->end;
}

enum lock_task { MEASURE, LOCK_PROGRAM, UNLOCK_RUNTIME };

/* Returns the program's size, or SIZE_MAX. Locking fails for a guard page, as mlockall lets it. */
static size_t visit_mappings(enum lock_task task, int flags)
{
    struct maps maps = {.file = SYSCALL(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC)};
    struct maps_line each;
    size_t total = 0;

    if (maps.file < 0)
        return SIZE_MAX;
    while (next_mapping(&maps, &each)) {
        /* The kernel makes one mapping of neighbours that are alike, whoever has made them. */
        for (uintptr_t start = each.start, end; start < (end = each.end); start = end) {
            bool is_own = each.is_pool || stubs_own_range(start, &end);

            total += is_own ? 0 : end - start;
            if (is_own && task == UNLOCK_RUNTIME)
                SYSCALL(munlock, start, end - start);
            else if (!is_own && task == LOCK_PROGRAM)
                SYSCALL(mlock2, start, end - start, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
        }
    }
    SYSCALL(close, maps.file);
    return total;
}

EXPORT int mlockall(int flags)
{
    int error = errno, result = NEXT(mlockall)(flags);
    struct rlimit limit = {0, 0};

    /* What is locked now is taken from what the program can map or lock later. */
    if (result == 0)
        visit_mappings(UNLOCK_RUNTIME, flags);
    if (result == 0 || errno != ENOMEM)
        return result;
    SYSCALL(prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    if (visit_mappings(MEASURE, flags) > limit.rlim_cur)
        return result;
    errno = error;
    if (flags & MCL_FUTURE && NEXT(mlockall)(flags & ~MCL_CURRENT))
        return -1;
    visit_mappings(LOCK_PROGRAM, flags);
    return 0;
}
