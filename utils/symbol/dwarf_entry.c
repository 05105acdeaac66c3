#include "utils/symbol/dwarf_entry.h"

#include <dwarf.h>
#include <string.h>

bool entry_flag(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute found;
    bool flag;

    return dwarf_formflag(dwarf_attr_integrate(entry, attribute, &found), &flag) == 0 && flag;
}

bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *value)
{
    unsigned form = dwarf_whatform(attribute);

    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        return dwarf_formsdata(attribute, (Dwarf_Sword *)value) == 0;
    return dwarf_formudata(attribute, value) == 0;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t absent)
{
    Dwarf_Attribute found;
    uint64_t value;

    return attribute_constant(dwarf_attr_integrate(entry, attribute, &found), &value) ? value
                                                                                      : absent;
}

const char *entry_name(Dwarf_Die *entry)
{
    return dwarf_diename(entry) ?: "";
}

static int stop_at_first(Dwarf_Die *instance, void *context)
{
    (void)instance;
    (void)context;
    return DWARF_CB_ABORT;
}

bool is_inlined_elsewhere(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Die abstract;

    return dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &abstract) &&
           dwarf_func_inline_instances(&abstract, stop_at_first, NULL) > 0;
}

bool is_cxx(int language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool names_constructor(const char *function, const char *class_name)
{
    size_t length = strcspn(class_name, "<");

    return length && strcspn(function, "<") == length && strncmp(function, class_name, length) == 0;
}
