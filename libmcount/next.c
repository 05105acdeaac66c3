/*
 * Finds the functions that the wrappers stand in front of. dlsym cannot do it: it is wrapped too,
 * it resets dlerror, and it is not safe in a signal handler or after vfork.
 */
#include <link.h>

#include "libmcount/runtime.h"

enum { VERSION_HIDDEN = 0x8000 };

struct symbols {
    const ElfW(Sym) * table;
    const char *names;
    const ElfW(Versym) * versions;
    const uint32_t *gnu_hash;
    const uint32_t *hash;
};

static struct symbols read_dynamic_section(const struct link_map *map)
{
    struct symbols symbols = {0};

    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        /* The loader adds the load address only where the section is writable. */
        uintptr_t value = entry->d_un.d_ptr;
        const void *address = (const void *)(value < map->l_addr ? value + map->l_addr : value);

        if (entry->d_tag == DT_SYMTAB)
            symbols.table = address;
        else if (entry->d_tag == DT_STRTAB)
            symbols.names = address;
        else if (entry->d_tag == DT_VERSYM)
            symbols.versions = address;
        else if (entry->d_tag == DT_GNU_HASH)
            symbols.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            symbols.hash = address;
    }
    return symbols;
}

static bool defines(const struct symbols *symbols, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = &symbols->table[index];
    const char *rest = text_after(symbols->names + symbol->st_name, name);

    return rest && !*rest && symbol->st_shndx != SHN_UNDEF &&
           ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           !(symbols->versions && symbols->versions[index] & VERSION_HIDDEN);
}

static uint32_t search_gnu_hash(const struct symbols *symbols, const char *name)
{
    const uint32_t *header = symbols->gnu_hash;
    uint32_t bucket_count = header[0], first_symbol = header[1], hash = 5381;
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(header + 4) + header[2]);
    const uint32_t *chains = buckets + bucket_count;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
        if (defines(symbols, index, name))
            return index;
        if (chains[index - first_symbol] & 1)
            break;
    }
    return 0;
}

static uint32_t search(const struct symbols *symbols, const char *name)
{
    if (symbols->gnu_hash)
        return search_gnu_hash(symbols, name);
    for (uint32_t index = 1; symbols->hash && index < symbols->hash[1]; index++)
        if (defines(symbols, index, name))
            return index;
    return 0;
}

/* Every wrapped name is in libc, so the walk ends among the libraries that are never unloaded. */
void *next_definition(void **cache, const char *name)
{
    const struct link_map *map = _r_debug.r_map;

    if (*cache)
        return *cache;
    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    while (map && (map = map->l_next)) {
        struct symbols symbols = read_dynamic_section(map);
        uint32_t index;

        if (!symbols.table)
            continue;
        index = search(&symbols, name);
        if (index)
            return *cache = (void *)(map->l_addr + symbols.table[index].st_value);
    }
    return NULL;
}
