/* Keeps an area of bypasses within reach of each hook's call: see arch/contract/patching.h. */
#include <sys/mman.h>

#include "libmcount/patch/patch.h"

/* Libraries lie side by side, so one area usually serves them all, and another the program. */
enum { MOST_AREAS = 8, COUNTING_AREA_SIZE = 2 * COUNT_COLUMNS * BYPASS_SIZE };

static struct area {
    uintptr_t start;
    uint32_t used;
    struct generated_code code;
} areas[MOST_AREAS];
static uint32_t area_count;
static LAZY_ARRAY(uintptr_t) newest; /* counting bypass, by column */

static size_t area_size(void)
{
    return runtime.settings.counts_calls ? COUNTING_AREA_SIZE : ARCH_PAGE_SIZE;
}

bool is_bypass(uintptr_t address)
{
    for (uint32_t i = shared_load(&area_count); i-- > 0;)
        if (address - areas[i].start < shared_load(&areas[i].used))
            return true;
    return false;
}

bool bypass_find_object(void *address, struct dl_find_object *found)
{
    return is_bypass((uintptr_t)address) &&
           describe_object(found, own_module(), (uintptr_t)address & -ARCH_PAGE_SIZE,
                           ARCH_PAGE_SIZE, arch_unwind_table(true));
}

int bypasses_show(module_visitor_t *visit, void *context)
{
    int result = 0;

    for (uint32_t i = 0; !result && arch_unwind_table(true) && i < shared_load(&area_count); i++)
        result = show_as_module(visit, context, areas[i].start, areas[i].code.segments, 2);
    return result;
}

static struct area *area_near(struct module module)
{
    size_t size = area_size();
    uintptr_t start, table;

    for (uint32_t i = 0; i < area_count; i++)
        if (areas[i].used < size && is_in_reach(module.start, module.end, areas[i].start, size))
            return &areas[i];
    start = area_count < MOST_AREAS
                ? extent_map_near(&(struct extent){.start = module.start, .end = module.end}, size)
                : 0;
    if (!start)
        return NULL;
    arch_write_bypasses((uint8_t *)start, runtime.settings.filter.counts_levels);
    if (SYSCALL(mprotect, start, size, PROT_READ | PROT_EXEC)) {
        pages_unmap(start, size);
        return NULL;
    }
    table = (uintptr_t)arch_unwind_table(true) - start;
    areas[area_count] =
        (struct area){start,
                      BYPASS_KINDS * BYPASS_SIZE,
                      {{code_segment(0, size), unwind_segment(table, BARE_UNWIND_HEADER_SIZE)}}};
    shared_store(&area_count, area_count + 1);
    return &areas[area_count - 1];
}

uintptr_t bypasses_near(struct module module)
{
    const struct area *area = area_near(module);

    return area ? area->start : 0;
}

/* Inlined copies share one, and so does a library that is loaded again and again. */
static bool can_share(const struct area *area, struct counting_bypass bypass, uintptr_t place)
{
    uint8_t code[BYPASS_SIZE];

    return place - area->start < area->used &&
           arch_make_counting_bypass(code, bypass, area->start, place) &&
           has_bytes(place, code, sizeof code);
}

uintptr_t counting_bypass_near(struct module module, struct counting_bypass bypass)
{
    uintptr_t *last = lazy_item(&newest, bypass.column), place;
    struct area *area = last ? area_near(module) : NULL;
    uint8_t code[BYPASS_SIZE];

    if (!area)
        return 0;
    if (can_share(area, bypass, *last))
        return *last;
    place = area->start + area->used;
    if (!arch_make_counting_bypass(code, bypass, area->start, place))
        return 0;
    for (size_t i = 0; i < sizeof code; i += sizeof place)
        if (!live_code_store(place + i, code + i, sizeof place))
            return 0;
    shared_store(&area->used, area->used + BYPASS_SIZE);
    return *last = place;
}

void bypasses_set_gate(uint32_t gate)
{
    for (uint32_t i = 0; i < area_count * BYPASS_KINDS; i++) {
        uintptr_t place = arch_bypass_gate(areas[i / BYPASS_KINDS].start +
                                           (size_t)i % BYPASS_KINDS * BYPASS_SIZE);

        if (*(const uint32_t *)place != gate)
            live_code_store(place, &gate, sizeof gate);
    }
    live_code_close();
}
