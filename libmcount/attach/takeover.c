/* Makes a running program call the wrappers and hooks, as if the runtime had been preloaded. */
#include <unistd.h>

#include "libmcount/attach/attach.h"

void *_dl_allocate_tls(void *memory);
void *_dl_allocate_tls_init(void *descriptor, bool flag);

/* glibc gives a new thread the descriptor of an old one, with all that the runtime left in it. */
static void *with_blank_tls(char *thread_pointer)
{
    if (thread_pointer)
        copy_bytes(thread_pointer + ftr_injection.tls_offset, ftr_injection.blank_tls,
                   sizeof ftr_injection.blank_tls);
    return thread_pointer;
}

static void *allocate_tls(void *memory)
{
    return with_blank_tls(NEXT(_dl_allocate_tls)(memory));
}

static void *reuse_tls(void *descriptor, bool flag)
{
    return with_blank_tls(NEXT(_dl_allocate_tls_init)(descriptor, flag));
}

/* Registering handlers for fork would take a lock of libc's. */
static pid_t fork_and_tell(void)
{
    return fork_by(NEXT(fork));
}

enum treatment {
    WHILE_ATTACHED,
    FOR_GOOD,
    LEFT_ALONE,
    /* A library's own call of dlclose is not seen, so the loader's events serve for all. */
    BY_LOADER_EVENTS = LEFT_ALONE,
};

static const struct wrapper {
    const char *name;
    enum treatment treatment;
    const void *function; /* null for the export of that name */
} special[] = {
    {"_dl_allocate_tls", FOR_GOOD, allocate_tls},
    {"_dl_allocate_tls_init", FOR_GOOD, reuse_tls},
    {"fork", WHILE_ATTACHED, fork_and_tell},
    /* These must get past a stub, and a call that is open at the end keeps its stub. */
    {"_dl_find_object", FOR_GOOD, NULL},
    {"dl_iterate_phdr", FOR_GOOD, NULL},
    {"backtrace", FOR_GOOD, NULL},
    {"dlopen", FOR_GOOD, NULL},
    {"dlmopen", FOR_GOOD, NULL},
    {"dlsym", FOR_GOOD, NULL},
    {"dlvsym", FOR_GOOD, NULL},
    {"dlclose", BY_LOADER_EVENTS, NULL},
    /* The program's own profiling has started, and must end as usual. */
    {"_mcleanup", LEFT_ALONE, NULL},
    {"monstartup", LEFT_ALONE, NULL},
    {"__monstartup", LEFT_ALONE, NULL},
    {"__asan_default_options", LEFT_ALONE, NULL},
};

#define for_each_special(each)                                                                     \
    for (const struct wrapper *(each) = special;                                                   \
         (each) < special + sizeof special / sizeof *special; (each)++)

static struct wrapper wrapper_named(const char *name)
{
    const ElfW(Sym) *symbol = find_function(own_module(), name);
    struct wrapper found = {name, WHILE_ATTACHED, NULL};

    for_each_special(each)
        if (text_equals(each->name, name))
            found = *each;
    if (symbol)
        found.function = __ehdr_start + symbol->st_value;
    if (!found.function)
        found.treatment = LEFT_ALONE;
    return found;
}

enum step { REDIRECT_NOW, REDIRECT_IN_PAUSE, GIVE_BACK };

static bool is_part_of(enum step step, struct wrapper wrapper)
{
    return wrapper.treatment != LEFT_ALONE &&
           (step == REDIRECT_IN_PAUSE || (step == REDIRECT_NOW) == (wrapper.treatment == FOR_GOOD));
}

static bool store(enum step step, const struct link_map *map, uintptr_t *place, uintptr_t value)
{
    if (step == REDIRECT_IN_PAUSE)
        return running_change_add(
            (struct running_change){CHANGE_WORD, .place = (uintptr_t)place, .value = value});
    return *place == value || module_store(running_module(map).start, place, value);
}

/* By its symbol, the loader binds the libraries that come later. */
static bool change_definition(enum step step, const char *name)
{
    struct wrapper wrapper = wrapper_named(name);
    const struct link_map *map = is_part_of(step, wrapper) ? next_definer(name) : NULL;
    const ElfW(Sym) *symbol = map ? find_function(map, name) : NULL;

    if (!symbol)
        return true;
    if (step == GIVE_BACK)
        wrapper.function = original_function(map, symbol);
    else if (!symbol_has_original(symbol) && !symbol_keep_original(symbol))
        return false;
    return store(step, map, (uintptr_t *)&symbol->st_value,
                 (uintptr_t)wrapper.function - map->l_addr);
}

static bool change_definitions(enum step step)
{
    const struct link_map *own = own_module();
    const ElfW(Sym) *symbols = dynamic_address(own, DT_SYMTAB);
    const char *names = dynamic_address(own, DT_STRTAB);
    bool done = true;

    for (uint32_t i = 1, count = symbol_count(own); i < count; i++)
        done &= change_definition(step, names + symbols[i].st_name);
    for_each_special(each)
        done &= !each->function || change_definition(step, each->name);
    return done;
}

static bool change_slot(enum step step, const struct link_map *map, struct address_slot slot)
{
    struct wrapper wrapper = wrapper_named(slot.name);
    uintptr_t value = shared_load(slot.place), original;
    struct module module;
    void *cache = NULL;

    if (!is_part_of(step, wrapper) || !(original = (uintptr_t)next_definition(&cache, slot.name)))
        return true;
    if (step == GIVE_BACK)
        return value != (uintptr_t)wrapper.function || store(step, map, slot.place, original);
    module = running_module(map);
    /* Until its first call, a slot leads into the module's own PLT. */
    if (value == original || value == (uintptr_t)wrapper.function ||
        (value >= module.start && value < module.end && !find_function(map, slot.name)))
        return store(step, map, slot.place, (uintptr_t)wrapper.function);
    return true;
}

static bool take_step(enum step step)
{
    bool done = change_definitions(step);

    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (running_module(map).end)
            for_each_address_slot(slot, map)
                done &= change_slot(step, map, slot);
    /* Another libc starts threads too. Its other wrappers are those of wrap/redirect.c. */
    for (const struct r_debug *each = loader_state(); (each = next_namespace(each));)
        for (const struct link_map *map = each->r_map; map; map = map->l_next)
            if (running_module(map).end)
                for_each_address_slot(slot, map)
                    done &=
                        !text_after(slot.name, "_dl_allocate_tls") || change_slot(step, map, slot);
    return done;
}

/* Those that safety needs go in twice, as a thread may be binding a slot just now. */
enum helper_outcome wrappers_take_over(void)
{
    if (!NEXT(_dl_allocate_tls) || !NEXT(_dl_allocate_tls_init))
        return HELPER_OTHER_LIBC;
    if (!take_step(REDIRECT_NOW))
        return HELPER_NOT_ALLOWED;
    return take_step(REDIRECT_IN_PAUSE) ? HELPER_DONE : HELPER_NO_MEMORY;
}

void wrappers_give_back(void)
{
    take_step(GIVE_BACK);
    namespaces_give_hooks_back();
}
