/* Tells which binary an address is in, asking the recorder once for each. */
#include "libmcount/sites/sites.h"

static LAZY_ARRAY(struct module) modules;
static uint32_t module_count;
uint32_t unloads_under_way;
uint32_t unload_count;

void modules_start(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        if (map->l_ld == _DYNAMIC)
            runtime.path = map->l_name;
        runtime.last_permanent = map;
    }
}

/*
 * The loader indexes a library only after running its ifunc resolvers. This thread is then inside
 * dlopen, so the list stands still. The dynamic section is past a library's code.
 */
static bool find_while_loading(uintptr_t address, struct dl_find_object *found)
{
    for (struct link_map *map = runtime.last_permanent->l_next; map; map = map->l_next) {
        if (map->l_addr && address >= map->l_addr && address < (uintptr_t)map->l_ld) {
            found->dlfo_link_map = map;
            found->dlfo_map_start = (void *)map->l_addr;
            found->dlfo_map_end = map->l_ld;
            return true;
        }
    }
    return false;
}

bool module_find(uintptr_t address, struct dl_find_object *found)
{
    static struct arch_vectors vectors;
    bool indexed;

    /* The traced function's arguments are still in them, and libc is free to use them. */
    arch_save_vectors(&vectors);
    indexed = NEXT(_dl_find_object)((void *)address, found) == 0;
    arch_restore_vectors(&vectors);
    return indexed || copy_find_object((void *)address, found);
}

/* The loader gives a program with gaps between its segments one range for each segment. */
static uintptr_t first_mapped_byte(const struct dl_find_object *found)
{
    return found->dlfo_link_map == _r_debug.r_map ? runtime.program_start
                                                  : (uintptr_t)found->dlfo_map_start;
}

struct module module_recall(uintptr_t address)
{
    /* New code is most often in the newest. */
    for (uint32_t i = shared_load(&module_count); i-- > 0;) {
        const struct module *each = lazy_item(&modules, i);

        if (address >= each->start && address < each->end)
            return *each;
    }
    return patch_module_at(address);
}

struct module module_at(uintptr_t address)
{
    struct dl_find_object found;
    struct module module = module_recall(address);

    if (module.end)
        return module;
    /* Generated code belongs to binary 0, and is known by its address. */
    if (!module_find(address, &found) && !find_while_loading(address, &found))
        return module;
    module.start = first_mapped_byte(&found);
    module.end = (uintptr_t)found.dlfo_map_end;
    module.permanent = is_permanent(found.dlfo_link_map) || found.dlfo_link_map->l_ld == _DYNAMIC;
    /* A copy of the runtime is in no file. */
    if (!runtime.is_copy || module.start != (uintptr_t)__ehdr_start)
        module.binary = pool_ask(REQUEST_IDENTIFY, found.dlfo_link_map->l_name, module.start);
    if ((module.permanent || !unloads_under_way) && lazy_item(&modules, module_count)) {
        *lazy_item(&modules, module_count) = module;
        shared_store(&module_count, module_count + 1);
    }
    return module;
}

struct module module_known_at(uintptr_t address)
{
    struct module module = module_recall(address);

    if (module.end)
        return module;
    for (const struct link_map *map = runtime.last_permanent; map; map = map->l_prev)
        if (address >= (map->l_prev ? map->l_addr : runtime.program_start) &&
            address < (uintptr_t)map->l_ld)
            return module_at(address);
    return module;
}

bool module_is_loaded(struct module module, uintptr_t address)
{
    /* Static, as the lock is held and a hook's stack may be small. */
    static struct dl_find_object found;
    struct module now = module_recall(address);

    if (!now.end && module_find(address, &found))
        now = module_at(address);
    /* With the recorder gone, a module that is found again gets no number. */
    return (now.binary == module.binary || !now.binary) && now.start == module.start;
}

void modules_forget_loaded(void)
{
    shared_store(&unload_count, unload_count + 1);
    for (uint32_t i = module_count; i-- > 0;)
        if (!lazy_item(&modules, i)->permanent)
            *lazy_item(&modules, i) = *lazy_item(&modules, --module_count);
}
