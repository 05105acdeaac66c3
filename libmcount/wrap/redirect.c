/*
 * Reaches the libraries that do not see a preloaded one: those loaded with RTLD_DEEPBIND, which
 * look in libc first, and those in another namespace, which have a libc of their own. The symbols
 * of that libc are changed to lead to the runtime.
 */
#include "libmcount/wrap/wrap.h"

enum { MAX_NAMESPACES = 16 /* as in glibc */, HOOK_NAMES = 5 /* the first of those below */ };

/* Another libc has state of its own, such as errno, so most wrappers must not stand in for it. */
static const char *const shared_by_namespaces[] = {
    "mcount",
    "_mcount",
    "__fentry__",
    "__cyg_profile_func_enter",
    "__cyg_profile_func_exit",
    "_dl_find_object",
    "dl_iterate_phdr",
    "dlopen",
    "dlmopen",
    "dlsym",
    "dlvsym",
};

static uint32_t module_counts[MAX_NAMESPACES];
static KEPT bool has_other_libc;

/* 0 if this architecture has no such function. */
static uintptr_t own_function(const char *name, bool in_other_namespace)
{
    const ElfW(Sym) *symbol = find_function(own_module(), name);

    if (in_other_namespace && text_after(name, "dl_iterate_phdr"))
        return (uintptr_t)iterate_in_other_namespace;
    return symbol ? own_module()->l_addr + symbol->st_value : 0;
}

static bool redirect(const struct link_map *libc, const char *name, uintptr_t target)
{
    const ElfW(Sym) *symbol = find_function(libc, name);

    if (!symbol || !target || libc->l_addr + symbol->st_value == target)
        return true;
    return symbol_keep_original(symbol) &&
           module_store(libc->l_addr, (uintptr_t *)&symbol->st_value, target - libc->l_addr);
}

/* A name that another library wraps is left alone, as that may ask for libc's own definition. */
static bool redirect_exports(void)
{
    const struct link_map *own = own_module();
    const ElfW(Sym) *symbols = dynamic_address(own, DT_SYMTAB);
    const char *names = dynamic_address(own, DT_STRTAB);
    bool done = true;

    for (uint32_t i = 1, count = symbol_count(own); i < count; i++) {
        const char *name = names + symbols[i].st_name;
        const struct link_map *next = find_function(own, name) ? next_definer(name) : NULL;

        if (next && is_libc(next))
            done &= redirect(next, name, own_function(name, false));
    }
    return done;
}

void redirect_libc(const char *path)
{
    static bool is_redirected;

    if (runtime.phase != PHASE_RECORDING || runtime.is_copy || shared_load(&is_redirected))
        return;
    with_tables_locked()
        shared_store(&is_redirected, is_redirected || redirect_exports());
    if (!is_redirected) {
        ignored_signals_give_up();
        note_untraced(UNTRACED_OWN_HOOKS, path);
    }
}

void redirect_other_namespaces(const char *path)
{
    bool is_watched;

    if (runtime.phase != PHASE_RECORDING)
        return;
    ignored_signals_give_up();
    threads_leave_keys_alone();
    with_tables_locked()
        is_watched = loader_watch(true);
    if (!is_watched)
        note_untraced(UNTRACED_OWN_HOOKS, path);
}

static const struct link_map *libc_in_namespace_of(const struct link_map *map)
{
    while (map->l_prev)
        map = map->l_prev;
    if (map == _r_debug.r_map)
        return NULL;
    while (map && !is_libc(map))
        map = map->l_next;
    return map;
}

void *function_of_other_libc(uintptr_t caller, const char *name)
{
    struct dl_find_object found;
    const struct link_map *libc;

    if (!shared_load(&has_other_libc) || NEXT(_dl_find_object)((void *)caller, &found))
        return NULL;
    libc = libc_in_namespace_of(found.dlfo_link_map);
    return libc ? original_function(libc, find_function(libc, name)) : NULL;
}

/* From version 2.41 on, glibc announces modules only after it has bound their symbols. */
static bool rebind(const struct link_map *map, const struct link_map *libc)
{
    for_each_address_slot(slot, map) {
        const ElfW(Sym) *symbol = find_function(libc, slot.name);

        if (symbol && symbol_has_original(symbol) &&
            *slot.place == (uintptr_t)original_function(libc, symbol) &&
            !module_store(map->l_addr, slot.place, libc->l_addr + symbol->st_value))
            return false;
    }
    return true;
}

static bool redirect_namespace(const struct link_map *first_new)
{
    const size_t count = sizeof shared_by_namespaces / sizeof *shared_by_namespaces;
    const struct link_map *libc = libc_in_namespace_of(first_new);
    bool done = true;

    if (!libc)
        return true;
    shared_store(&has_other_libc, true);
    /* The hooks come last: without the others, their stubs would do harm. */
    for (size_t i = count; done && i-- > 0;)
        done = redirect(libc, shared_by_namespaces[i], own_function(shared_by_namespaces[i], true));
    for (const struct link_map *map = first_new; done && map; map = map->l_next)
        done = rebind(map, libc);
    return done;
}

static void follow_namespace(const struct link_map *map, uint32_t *known_count)
{
    const struct link_map *first_new = NULL;
    uint32_t count = 0;
    bool done;

    for (; map; map = map->l_next)
        if (count++ == *known_count)
            first_new = map;
    /* Its own dlclose is not wrapped. */
    if (count < *known_count)
        sites_follow_unload(0);
    *known_count = count;
    with_lock(tables)
        done = !first_new || redirect_namespace(first_new);
    if (!done)
        note_untraced(UNTRACED_OWN_HOOKS, first_new->l_name);
}

void namespaces_follow_loader(void)
{
    const struct r_debug *each = loader_state();

    for (int i = 1; i < MAX_NAMESPACES && (each = next_namespace(each)); i++)
        follow_namespace(each->r_map, &module_counts[i]);
}

static void give_hook_back(const struct link_map *first, const char *name)
{
    const struct link_map *libc = first ? libc_in_namespace_of(first) : NULL;
    const ElfW(Sym) *symbol = libc ? find_function(libc, name) : NULL;
    uintptr_t hook = own_function(name, true), original;

    if (!symbol || libc->l_addr + symbol->st_value != hook)
        return;
    original = (uintptr_t)original_function(libc, symbol);
    module_store(libc->l_addr, (uintptr_t *)&symbol->st_value, original - libc->l_addr);
    for (const struct link_map *map = first; map; map = map->l_next)
        if (running_module(map).end)
            for_each_address_slot(slot, map)
                if (*slot.place == hook)
                    module_store(map->l_addr, slot.place, original);
}

void namespaces_give_hooks_back(void)
{
    for (const struct r_debug *each = loader_state(); (each = next_namespace(each));)
        for (int i = 0; i < HOOK_NAMES; i++)
            give_hook_back(each->r_map, shared_by_namespaces[i]);
}
