/* The mappings whose pages are never known. A signal handler may change them too, so there is no
 * lock. */
#include "libmcount/base/base.h"

enum { MOST_RANGES = 128 };

struct page_range {
    uintptr_t low;
    uintptr_t high;
};

/* One is free while its `high` is 0. */
static struct page_range ranges[MOST_RANGES];
/* Around all those that found no room. */
static struct page_range others = {UINTPTR_MAX, 0};

static uintptr_t end_of(uintptr_t start, size_t size)
{
    return (start + size + ARCH_PAGE_SIZE - 1) & -(uintptr_t)ARCH_PAGE_SIZE;
}

static bool has_address(const struct page_range *range, uintptr_t address)
{
    return address >= shared_load(&range->low) && address < shared_load(&range->high);
}

void pages_exclude(uintptr_t start, size_t size)
{
    uintptr_t end = end_of(start, size), old;

    for (struct page_range *each = ranges; each < ranges + MOST_RANGES; each++) {
        if (!shared_load(&each->high) && shared_replace(&each->high, 0, end)) {
            shared_store(&each->low, start);
            return;
        }
    }
    while (start < (old = shared_load(&others.low)))
        shared_replace(&others.low, old, start);
    while (end > (old = shared_load(&others.high)))
        shared_replace(&others.high, old, end);
}

/* A `low` of 0 is in no such range, so a range that is just being added is left alone. */
bool pages_include(uintptr_t start, size_t size)
{
    bool any = false;

    for (struct page_range *each = ranges; start && each < ranges + MOST_RANGES; each++) {
        uintptr_t low = shared_load(&each->low);

        if (low >= start && shared_load(&each->high) <= end_of(start, size) &&
            shared_replace(&each->low, low, 0)) {
            shared_store(&each->high, 0);
            any = true;
        }
    }
    return any;
}

bool pages_are_excluded(uintptr_t address)
{
    for (const struct page_range *each = ranges; each < ranges + MOST_RANGES; each++)
        if (has_address(each, address))
            return true;
    return has_address(&others, address);
}
