#include "utils/symbol/call_sites.h"

#include <dwarf.h>

#include "utils/symbol/dwarf_entry.h"
#include "utils/symbol/source.h"

enum { DEEPEST_SCOPE = 64 };

static bool read_address(Dwarf_Die *entry, unsigned name, Dwarf_Addr *address)
{
    Dwarf_Attribute attribute;

    return dwarf_formaddr(dwarf_attr(entry, name, &attribute), address) == 0;
}

static void add_site(Dwarf_Die *entry, call_sites_t *sites)
{
    struct call_site site = {.callee = ""};
    Dwarf_Attribute attribute;
    Dwarf_Die callee;

    if (read_address(entry, DW_AT_call_return_pc, &site.address) ||
        read_address(entry, DW_AT_low_pc, &site.address))
        site.address--;
    else if (!read_address(entry, DW_AT_call_pc, &site.address))
        return;
    if (dwarf_formref_die(dwarf_attr(entry, DW_AT_call_origin, &attribute)
                              ?: dwarf_attr(entry, DW_AT_abstract_origin, &attribute),
                          &callee)) {
        site.callee = entry_name(&callee);
        site.symbol =
            dwarf_formstring(dwarf_attr_integrate(&callee, DW_AT_linkage_name, &attribute));
    }
    site.is_tail =
        dwarf_hasattr(entry, DW_AT_call_tail_call) || dwarf_hasattr(entry, DW_AT_GNU_tail_call);
    for_each_child(parameter, entry) {
        Dwarf_Op *step;
        size_t count;

        if (!dwarf_getlocation(dwarf_attr(parameter, DW_AT_location, &attribute), &step, &count) &&
            count == 1 && step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31)
            site.registers |= UINT32_C(1) << (step->atom - DW_OP_reg0);
    }
    array_add(sites, site);
}

static void read_scope(Dwarf_Die *scope, call_sites_t *sites, int depth)
{
    for_each_child(child, scope) {
        int tag = dwarf_tag(child);

        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_site(child, sites);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 depth < DEEPEST_SCOPE)
            read_scope(child, sites, depth + 1);
    }
}

void call_sites_read(struct source_index *index, uint64_t address, call_sites_t *sites)
{
    Dwarf_Die function, unit;

    if (source_index_function(index, address, &function, &unit))
        read_scope(&function, sites, 0);
}
