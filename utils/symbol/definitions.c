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
static void add_scope(struct definition_list *list, Dwarf_Die *scope, uint64_t hash, int depth)
{
    for_each_child(child, scope) {
        int tag = dwarf_tag(child);
        uint64_t own;

        if ((!is_class(tag) && tag != DW_TAG_namespace) || !*entry_name(child))
            continue;
        own = hash_name(hash, entry_name(child));
        if (is_class(tag) && !dwarf_hasattr(child, DW_AT_declaration))
            array_add(&list->classes, {own, *child});
        if (depth < DEEPEST_SCOPE)
            add_scope(list, child, own, depth + 1);
    }
}

static void add_units(struct definition_list *list, Dwarf *dwarf, bool only_cxx)
{
    Dwarf_Die entry;

    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        if (!only_cxx || is_cxx(dwarf_srclang(&entry)))
            add_scope(list, &entry, 0, 0);
}

/* Gives the last with the declaration's qualified name, or null. */
static struct definition *find(struct definition_list *list, Dwarf_Die *declaration, bool only_cxx)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(declaration->cu);
    AUTO_FREE Dwarf_Die *scopes = NULL;
    int count = dwarf_getscopes_die(declaration, &scopes);
    struct definition *found;
    uint64_t hash = 0;

    if (!list->is_filled) {
        add_units(list, dwarf, only_cxx);
        /* dwz moves the types that several files share to one more. */
        if (!only_cxx && dwarf_getalt(dwarf))
            add_units(list, dwarf_getalt(dwarf), only_cxx);
        array_sort_by(&list->classes, hash);
        list->is_filled = true;
    }
    /* The last scope is the unit. */
    for (int i = count - 2; i >= 0; i--)
        hash = hash_name(hash, entry_name(&scopes[i]));
    found = array_at_or_below(&list->classes, hash, hash);
    return found && found->hash == hash ? found : NULL;
}

bool definitions_find(struct definitions *definitions, Dwarf_Die *declaration)
{
    const struct definition *found;
    Dwarf_Die unit;

    if (!is_cxx(dwarf_srclang(dwarf_diecu(declaration, &unit, NULL, NULL))))
        return false;
    found = find(&definitions->of_cxx, declaration, true);
    if (found)
        *declaration = found->entry;
    return found;
}

static uint64_t hash_layout(Dwarf_Die *entry)
{
    uint64_t hash = hash_name(entry_number(entry, DW_AT_byte_size, 0), "");

    for_each_child(child, entry)
        if (dwarf_tag(child) == DW_TAG_member)
            hash = hash_name(hash + entry_number(child, DW_AT_data_member_location, 0),
                             entry_name(child));
    return hash;
}

bool definitions_find_in_c(struct definitions *definitions, Dwarf_Die *declaration,
                           struct error *error)
{
    struct definition_list *list = &definitions->of_any_language;
    struct definition *found = find(list, declaration, false);

    if (!found)
        return fail(error, "points to %s, which the debug information of this file only declares",
                    entry_name(declaration));
    for (struct definition *other = found;
         other > list->classes.items && other[-1].hash == found->hash; other--)
        if (hash_layout(&other[-1].entry) != hash_layout(&found->entry))
            return fail(
                error,
                "points to %s, which its unit only declares and others define in different ways",
                entry_name(declaration));
    *declaration = found->entry;
    return true;
}

void definitions_deinit(struct definitions *definitions)
{
    array_free(&definitions->of_cxx.classes);
    array_free(&definitions->of_any_language.classes);
}
