/*
 * Finds the functions that the wrappers stand in front of. dlsym cannot do it: it is wrapped too,
 * it resets dlerror, and it is not safe in a signal handler or after vfork.
 */
#include "libmcount/base/base.h"

enum { VERSION_HIDDEN = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count;
    uint32_t first_symbol;
    const uint32_t *buckets;
    const uint32_t *chains;
};

/* The value that a symbol had before wrap/redirect.c changed it. */
struct original {
    const ElfW(Sym) * symbol;
    uintptr_t value;
};

static KEPT LAZY_ARRAY(struct original) originals;
static KEPT uint32_t original_count;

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
    const char *names = dynamic_address(map, DT_STRTAB);

    return text_equals(names + symbol->st_name, name) && symbol->st_shndx != SHN_UNDEF &&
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

const ElfW(Sym) * find_symbol(const struct link_map *map, const char *name)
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

const ElfW(Sym) * find_function(const struct link_map *map, const char *name)
{
    const ElfW(Sym) *symbol = find_symbol(map, name);

    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? symbol : NULL;
}

struct address_slot address_slot_from(const struct link_map *map, size_t index)
{
    size_t first_count = dynamic_number(map, DT_RELASZ) / sizeof(ElfW(Rela));
    size_t count = first_count + dynamic_number(map, DT_PLTRELSZ) / sizeof(ElfW(Rela));
    const ElfW(Rela) *first = dynamic_address(map, DT_RELA),
                     *second = dynamic_address(map, DT_JMPREL);

    for (; index < count; index++) {
        const ElfW(Rela) *entry =
            index < first_count ? first + index : second + index - first_count;
        uint32_t type = ELF64_R_TYPE(entry->r_info);
        const ElfW(Sym) * symbols;

        if (type != ARCH_RELOCATION(GLOB_DAT) && type != ARCH_RELOCATION(JUMP_SLOT))
            continue;
        symbols = dynamic_address(map, DT_SYMTAB);
        return (struct address_slot){(uintptr_t *)(map->l_addr + entry->r_offset),
                                     (const char *)dynamic_address(map, DT_STRTAB) +
                                         symbols[ELF64_R_SYM(entry->r_info)].st_name,
                                     index + 1};
    }
    return (struct address_slot){0};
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

static struct original *find_original(const ElfW(Sym) * symbol)
{
    for (uint32_t i = shared_load(&original_count); i-- > 0;)
        if (lazy_item(&originals, i)->symbol == symbol)
            return lazy_item(&originals, i);
    return NULL;
}

bool symbol_has_original(const ElfW(Sym) * symbol)
{
    return find_original(symbol);
}

bool symbol_keep_original(const ElfW(Sym) * symbol)
{
    struct original *original = find_original(symbol) ?: lazy_item(&originals, original_count);

    if (!original)
        return false;
    own_mapping_forget((uintptr_t)original);
    /* An entry that is there already was that of an unloaded libc. */
    original->value = symbol->st_value;
    if (!original->symbol) {
        original->symbol = symbol;
        shared_store(&original_count, original_count + 1);
    }
    return true;
}

void *original_function(const struct link_map *map, const ElfW(Sym) * symbol)
{
    /* In this order, as the original is kept before the symbol changes. */
    uintptr_t value = shared_load(&symbol->st_value);
    const struct original *original = find_original(symbol);

    return (void *)(map->l_addr + (original ? original->value : value));
}

const struct link_map *own_module(void)
{
    static struct link_map copy = {
        .l_addr = (uintptr_t)__ehdr_start, .l_name = ftr_injection.path, .l_ld = _DYNAMIC};
    const struct link_map *map = runtime.is_copy ? &copy : _r_debug.r_map;

    while (map && map->l_ld != _DYNAMIC)
        map = map->l_next;
    return map;
}

bool is_libc(const struct link_map *map)
{
    return find_function(map, "gnu_get_libc_version");
}

bool is_permanent(const struct link_map *map)
{
    for (const struct link_map *other = runtime.last_permanent; other; other = other->l_prev)
        if (other == map)
            return true;
    return false;
}

/* A copy comes before every module. Its helper must not run what a sanitizer puts before libc. */
const struct link_map *next_definer(const char *name)
{
    const struct link_map *own = own_module();
    bool wants_glibc = runtime.is_copy && !find_function(own, name);

    for (const struct link_map *map = runtime.is_copy ? _r_debug.r_map
                                      : own           ? own->l_next
                                                      : NULL;
         map; map = map == runtime.last_permanent ? NULL : map->l_next)
        if (find_function(map, name) &&
            (!wants_glibc || is_libc(map) || map->l_addr == _r_debug.r_ldbase))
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
