/* Keeps a page of bypasses within reach of each hook's call: see arch/contract/patching.h. */
#include <sys/mman.h>

#include "libmcount/patch/patch.h"

/* Libraries lie side by side, so one page usually serves them all, and another the program. */
enum { MOST_PAGES = 8 };

static uintptr_t pages[MOST_PAGES];
static uint32_t page_count;

bool is_bypass(uintptr_t address)
{
    for (uint32_t i = shared_load(&page_count); i-- > 0;)
        if (address - pages[i] < (uintptr_t)BYPASS_KINDS * BYPASS_SIZE)
            return true;
    return false;
}

uintptr_t bypasses_near(struct module module)
{
    uintptr_t page;

    for (uint32_t i = 0; i < page_count; i++)
        if (is_in_reach(module.start, module.end, pages[i], ARCH_PAGE_SIZE))
            return pages[i];
    page = page_count < MOST_PAGES
               ? extent_map_near(&(struct extent){.start = module.start, .end = module.end},
                                 ARCH_PAGE_SIZE)
               : 0;
    if (!page)
        return 0;
    arch_write_bypasses((uint8_t *)page, runtime.settings.filter.counts_levels);
    if (SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_EXEC)) {
        pages_unmap(page, ARCH_PAGE_SIZE);
        return 0;
    }
    pages[page_count] = page;
    shared_store(&page_count, page_count + 1);
    return page;
}

void bypasses_set_gate(uint32_t gate)
{
    for (uint32_t i = 0; i < page_count * BYPASS_KINDS; i++) {
        uintptr_t place =
            arch_bypass_gate(pages[i / BYPASS_KINDS] + (size_t)i % BYPASS_KINDS * BYPASS_SIZE);

        if (*(const uint32_t *)place != gate)
            live_code_store(place, &gate, sizeof gate);
    }
    live_code_close();
}
