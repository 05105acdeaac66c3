/* Finds what a copy of the runtime imports, among the modules that came with the program. */
#include <sys/auxv.h>

#include "libmcount/attach/attach.h"

enum { MOST_WAITS = 5000 };

static const void *find_address(const struct link_map *map, const char *name)
{
    const ElfW(Sym) *symbol = find_symbol(map, name);

    return symbol ? (const void *)(map->l_addr + symbol->st_value) : NULL;
}

static const struct r_debug *find_loader_state(void)
{
    struct link_map loader = {.l_addr = ftr_injection.loader};
    struct extent extent;

    if (!extent_read(&extent, loader.l_addr))
        return NULL;
    for (int i = 0; i < extent.segment_count; i++)
        if (extent.segments[i].p_type == PT_DYNAMIC)
            loader.l_ld = (void *)(loader.l_addr + extent.segments[i].p_vaddr);
    return find_address(&loader, "_r_debug");
}

/* The later of libc and the loader. Some after it may be permanent too, but none can tell. */
static const struct link_map *find_last_permanent(const struct r_debug *state)
{
    bool has_libc = false, has_loader = false;

    for (const struct link_map *map = state->r_map; map; map = map->l_next) {
        if (shared_load(&state->r_state) != RT_CONSISTENT)
            return NULL;
        has_libc |= is_libc(map);
        has_loader |= map->l_addr == ftr_injection.loader;
        if (has_libc && has_loader)
            return map;
    }
    return NULL;
}

/* A program that names a variable has the copy of it that counts; but not of _r_debug. */
static const void *find_import(const struct r_debug *state, const char *name)
{
    const void *found = text_after(name, "_r_debug") ? state : NULL;

    for (const struct link_map *map = state->r_map; !found; map = map->l_next) {
        found = find_address(map, name);
        if (map == runtime.last_permanent)
            break;
    }
    return found;
}

static bool bind_imports(const struct r_debug *state)
{
    const struct link_map *own = own_module();

    for_each_address_slot(slot, own) {
        *slot.place = (uintptr_t)find_import(state, slot.name);
        if (!*slot.place)
            return false;
    }
    return true;
}

enum helper_outcome copy_bind(void)
{
    const struct r_debug *state = find_loader_state();

    /* The program may be only just starting. */
    for (int i = 0; state && !(runtime.last_permanent = find_last_permanent(state)); i++) {
        if (i == MOST_WAITS)
            return HELPER_LOADER_BUSY;
        sleep_briefly();
    }
    runtime.path = ftr_injection.path;
    if (!state || !bind_imports(state) || !NEXT(_dl_find_object))
        return HELPER_OTHER_LIBC;
    /* The kernel puts these bytes just above the arguments. */
    runtime.initial_stack = NEXT(getauxval)(AT_RANDOM);
    return HELPER_DONE;
}
