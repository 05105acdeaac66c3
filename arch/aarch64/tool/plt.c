/* Finds the PLT entry of each import. Calls that go round it, as with -fno-plt, are not seen. */
#include "arch/aarch64/tool/disassembler.h"
#include "utils/base/text.h"

void arch_find_imports(const struct linkage *linkage, imports_t *imports)
{
    relocations_t slots = {0};

    linkage_relocations(linkage, R_AARCH64_JUMP_SLOT, &slots);
    linkage_relocations(linkage, R_AARCH64_GLOB_DAT, &slots);
    array_for_each(slot, &slots) {
        bool is_address = slot->type == R_AARCH64_GLOB_DAT;
        bool is_function = slot->symbol.type == STT_FUNC;

        if (!slot->symbol.is_defined &&
            (is_function || (slot->symbol.type == STT_NOTYPE && !is_address)))
            array_add(imports, {.slot = slot->address,
                                .symbol = slot->symbol,
                                .is_address = is_address,
                                .escapes = is_address});
    }
    array_free(&slots);
}

/* Such a function may take SVE registers, of which a system call keeps only the low 128 bits. */
static void leave_variant_calls(const struct linkage *linkage, imports_t *imports)
{
    struct dynamic_symbol symbol;
    GElf_Sym entry;

    for (int index = 0; gelf_getsym(linkage->symbols, index, &entry); index++) {
        if (!(entry.st_other & STO_AARCH64_VARIANT_PCS) || !linkage_symbol(linkage, index, &symbol))
            continue;
        array_for_each(import, imports)
            import->is_called &= !same_text(import->symbol.name, symbol.name);
    }
}

static void search_plt(const struct loadable *file, const struct section *plt, imports_t *imports,
                       slot_uses_t *uses)
{
    for (uint64_t at = 0; at < plt->size; at += INSTRUCTION_SIZE) {
        uint64_t slot = plt_slot(file, plt->address + at);
        size_t before = array_count_up_to(imports, slot, slot);

        if (before && imports->items[before - 1].slot == slot) {
            imports->items[before - 1].is_called = true;
            array_add(uses, {plt->address + at, &imports->items[before - 1], false});
        }
    }
}

void arch_find_slot_uses(struct disassembler *code, imports_t *imports,
                         struct symbol (*function_at)(void *context, uint64_t address),
                         void *context, slot_uses_t *uses)
{
    (void)function_at;
    (void)context;
    array_for_each(section, &code->file->sections)
        if (section->is_code && section->is_plt)
            search_plt(code->file, section, imports, uses);
    leave_variant_calls(code->linkage, imports);
}
