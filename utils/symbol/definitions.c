#include "utils/symbol/definitions.h"

#include <dwarf.h>

#include "utils/symbol/dwarf_entry.h"

enum { DEEPEST_SCOPE = 32 };

/* FNV-1a, with the NUL between the names. */
static uint64_t hash_name(uint64_t scope, const char *name)
{
    uint64_t hash = scope ?: UINT64_C(0xcbf29ce484222325);

    do
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    while (*name++);
    return hash;
}

static bool is_class(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* What has no name, or lies in a function, cannot be meant by another unit. */
static void add_scope(struct definitions *definitions, Dwarf_Die *scope, uint64_t hash, int depth)
{
    for_each_child(child, scope) {
        int tag = dwarf_tag(child);
        uint64_t own;

        if ((!is_class(tag) && tag != DW_TAG_namespace) || !*entry_name(child))
            continue;
        own = hash_name(hash, entry_name(child));
        if (is_class(tag) && !dwarf_hasattr(child, DW_AT_declaration))
            array_add(&definitions->classes, {own, *child});
        if (depth < DEEPEST_SCOPE)
            add_scope(definitions, child, own, depth + 1);
    }
}

static void fill(struct definitions *definitions, Dwarf *dwarf)
{
    Dwarf_Die entry;

    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        if (is_cxx(dwarf_srclang(&entry)))
            add_scope(definitions, &entry, 0, 0);
    array_sort_by(&definitions->classes, hash);
    definitions->is_filled = true;
}

bool definitions_find(struct definitions *definitions, Dwarf_Die *declaration)
{
    AUTO_FREE Dwarf_Die *scopes = NULL;
    const struct definition *found;
    uint64_t hash = 0;
    Dwarf_Die unit;
    int count;

    /* In C, two structs of one name need not be the same. */
    if (!is_cxx(dwarf_srclang(dwarf_diecu(declaration, &unit, NULL, NULL))))
        return false;
    count = dwarf_getscopes_die(declaration, &scopes);
    if (!definitions->is_filled)
        fill(definitions, dwarf_cu_getdwarf(declaration->cu));
    /* The last scope is the unit. */
    for (int i = count - 2; i >= 0; i--)
        hash = hash_name(hash, entry_name(&scopes[i]));
    found = array_at_or_below(&definitions->classes, hash, hash);
    if (!found || found->hash != hash)
        return false;
    *declaration = found->entry;
    return true;
}
