/*
 * Finds the functions that the wrappers stand in front of. dlsym cannot do it: it is wrapped too,
 * it resets dlerror, and it is not safe in a signal handler or after vfork.
 */
#include "libmcount/symbols.h"

const struct link_map *own_module(void)
{
    const struct link_map *map = _r_debug.r_map;

    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

const struct link_map *next_definer(const char *name)
{
    for (const struct link_map *map = own_module();
         map && map != runtime.last_permanent && (map = map->l_next);)
        if (find_function(map, name))
            return map;
    return NULL;
}

void *next_definition(void **cache, const char *name)
{
    const struct link_map *map = *cache ? NULL : next_definer(name);

    if (map)
        *cache = original_function(map, find_function(map, name));
    return *cache;
}
