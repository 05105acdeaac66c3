#include "arch/aarch64/tool/disassembler.h"

#include "utils/symbol/program.h"

/* How far the scheduler may part an adrp from the instruction that completes its address. */
enum { PAIR_DISTANCE = 32 * INSTRUCTION_SIZE };

struct disassembler *disassembler_create(struct loadable *file, const struct linkage *linkage)
{
    struct disassembler *code = allocate(1, sizeof *code);
    relocations_t relocations = {0};

    *code = (struct disassembler){.file = file, .linkage = linkage};
    linkage_relocations(linkage, R_AARCH64_JUMP_SLOT, &relocations);
    linkage_relocations(linkage, R_AARCH64_GLOB_DAT, &relocations);
    array_for_each(each, &relocations)
        if (is_entry_hook(each->symbol.name))
            array_add(&code->hooks, {.slot = each->address});
    array_free(&relocations);
    return code;
}

void disassembler_destroy(struct disassembler *code)
{
    if (code)
        array_free(&code->hooks);
    free(code);
}

uint32_t instruction_at(const struct loadable *file, uint64_t address)
{
    struct cursor bytes = loadable_bytes_at(file, address);

    return cursor_fixed(&bytes, INSTRUCTION_SIZE);
}

uint64_t code_end(const struct loadable *file, uint64_t address, uint64_t size)
{
    return address + MIN(size, loadable_bytes_at(file, address).left);
}

uint64_t plt_slot(const struct loadable *file, uint64_t address)
{
    const struct section *section = loadable_section_at(file, address);

    return section && section->is_plt
               ? loaded_address(instruction_at(file, address), address,
                                instruction_at(file, address + INSTRUCTION_SIZE))
               : 0;
}

/* By the PLT, or with -fno-plt by its slot. */
static bool names_hook(const struct disassembler *code, uint64_t address)
{
    uint32_t op = instruction_at(code->file, address);
    uint64_t entry = branch_target(op, address);

    if (is_bl(op)) {
        entry += instruction_at(code->file, entry) == OP_BTI_C ? INSTRUCTION_SIZE : 0;
        return import_at(&code->hooks, plt_slot(code->file, entry));
    }
    for (uint64_t at = address; is_adrp(op) && at < address + PAIR_DISTANCE; at += INSTRUCTION_SIZE)
        if (import_at(&code->hooks, loaded_address(op, address, instruction_at(code->file, at))))
            return true;
    return false;
}

bool arch_is_instrumented(struct disassembler *code, uint64_t address, uint64_t size)
{
    uint64_t end = code->hooks.count ? code_end(code->file, address, size) : 0;

    for (; address < end; address += INSTRUCTION_SIZE)
        if (names_hook(code, address))
            return true;
    return false;
}

/* For __builtin_return_address, compilers strip x30's signature; older ones only copy it. */
bool arch_may_load_return_address(struct loadable *file, const struct linkage *linkage,
                                  uint64_t address, uint64_t size)
{
    const uint32_t xpaclri = 0xd50320ff, xpaci = 0xdac143e0, copy_of_link = 0xaa1e03e0;
    bool has_called = false;

    (void)linkage;
    for (uint64_t end = code_end(file, address, size); address < end; address += INSTRUCTION_SIZE) {
        uint32_t op = instruction_at(file, address), any_target = op - rd_of(op);

        if (op == xpaclri || any_target == xpaci || (any_target == copy_of_link && !has_called))
            return true;
        has_called |= is_call(op);
    }
    return false;
}

void arch_find_choices(struct disassembler *code, uint64_t address, uint64_t size,
                       addresses_t *choices)
{
    uint64_t pages[STACK_POINTER + 1] = {0}, end = code_end(code->file, address, size);

    for (; address < end; address += INSTRUCTION_SIZE) {
        uint32_t op = instruction_at(code->file, address);
        const struct section *section;
        uint64_t choice = 0;
        int64_t added;

        if (is_adrp(op))
            pages[rd_of(op)] = adr_value(op, address);
        else if (is_adr_or_adrp(op))
            choice = adr_value(op, address);
        else if (adds_constant(op, &added) && pages[rn_of(op)])
            choice = pages[rn_of(op)] + added;
        section = loadable_section_at(code->file, choice);
        if (section && section->is_code)
            array_add(choices, choice);
    }
}
