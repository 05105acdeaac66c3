#include "libmcount/symbols.h"

enum { VERSION_HIDDEN = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count;
    uint32_t first_symbol;
    const uint32_t *buckets;
    const uint32_t *chains;
};

uintptr_t dynamic_number(const struct link_map *map, int64_t tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

const void *dynamic_address(const struct link_map *map, int64_t tag)
{
    uintptr_t value = dynamic_number(map, tag);

    /* The loader adds the load address only where the section is writable. */
    return (const void *)(value && value < map->l_addr ? value + map->l_addr : value);
}

static struct gnu_hash read_gnu_hash(const uint32_t *header)
{
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(header + 4) + header[2]);

    return (struct gnu_hash){header[0], header[1], buckets, buckets + header[0]};
}

static bool ends_chain(const struct gnu_hash *table, uint32_t index)
{
    return table->chains[index - table->first_symbol] & 1;
}

static const ElfW(Sym) * if_defines(const struct link_map *map, uint32_t index, const char *name)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_address(map, DT_SYMTAB) + index;
    const ElfW(Versym) *versions = dynamic_address(map, DT_VERSYM);
    const char *rest =
        text_after((const char *)dynamic_address(map, DT_STRTAB) + symbol->st_name, name);

    return rest && !*rest && symbol->st_shndx != SHN_UNDEF &&
                   ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                   !(versions && versions[index] & VERSION_HIDDEN)
               ? symbol
               : NULL;
}

static const ElfW(Sym) *
    search_gnu_hash(const struct link_map *map, struct gnu_hash table, const char *name)
{
    uint32_t hash = 5381;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t index = table.buckets[hash % table.bucket_count]; index; index++)
        if (if_defines(map, index, name) || ends_chain(&table, index))
            return if_defines(map, index, name);
    return NULL;
}

const ElfW(Sym) * find_function(const struct link_map *map, const char *name)
{
    const uint32_t *gnu_hash = dynamic_address(map, DT_GNU_HASH);
    const uint32_t *hash = dynamic_address(map, DT_HASH);

    if (gnu_hash)
        return search_gnu_hash(map, read_gnu_hash(gnu_hash), name);
    for (uint32_t index = 1; hash && index < hash[1]; index++)
        if (if_defines(map, index, name))
            return if_defines(map, index, name);
    return NULL;
}

uint32_t symbol_count(const struct link_map *map)
{
    struct gnu_hash table = read_gnu_hash(dynamic_address(map, DT_GNU_HASH));
    uint32_t last = 0;

    for (uint32_t i = 0; i < table.bucket_count; i++)
        last = table.buckets[i] > last ? table.buckets[i] : last;
    while (last && !ends_chain(&table, last))
        last++;
    return last + 1;
}
