#include "arch/common/tool/imports.h"

#include "cpu.h"

void arch_find_imports(const struct linkage *linkage, imports_t *imports)
{
    relocations_t relocations = {0};

    linkage_relocations(linkage, ARCH_RELOCATION(JUMP_SLOT), &relocations);
    linkage_relocations(linkage, ARCH_RELOCATION(GLOB_DAT), &relocations);
    array_for_each(each, &relocations) {
        bool is_address = each->type == ARCH_RELOCATION(GLOB_DAT);
        bool may_be_function =
            each->symbol.type == STT_NOTYPE && (!is_address || ARCH_CALLS_UNTYPED_SLOTS);

        if (!each->symbol.is_defined && (each->symbol.type == STT_FUNC || may_be_function))
            array_add(imports,
                      {.slot = each->address, .symbol = each->symbol, .is_address = is_address});
    }
    array_free(&relocations);
}

struct import *import_at(const imports_t *imports, uint64_t slot)
{
    size_t before = array_count_up_to(imports, slot, slot);

    return before && imports->items[before - 1].slot == slot ? &imports->items[before - 1] : NULL;
}

void find_resolvers(const struct linkage *linkage, addresses_t *resolvers)
{
    relocations_t relocations = {0};
    struct dynamic_symbol symbol;

    linkage_relocations(linkage, ARCH_RELOCATION(IRELATIVE), &relocations);
    array_for_each(relocation, &relocations)
        array_add(resolvers, relocation->addend);
    array_free(&relocations);
    for (size_t i = 0; linkage_symbol(linkage, i, &symbol); i++)
        if (symbol.is_defined && symbol.type == STT_GNU_IFUNC)
            array_add(resolvers, symbol.address);
}
