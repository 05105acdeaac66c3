#include "cmd/record/unwind/rules.h"

#include <dwarf.h>
#include <sys/auxv.h>

#include "arch/contract/tool/patching.h"
#include "utils/base/text.h"
#include "utils/symbol/sections.h"

enum { WORD = sizeof(uint64_t), LONGEST_SIMPLE_RULE = 3 };

struct unwind_rules {
    const struct binary *binary; /* null for the vDSO */
    struct loadable file;
    bool relies_on_frame_pointers; /* wherever there is no row */
    struct map rows;               /* by their last address */
    struct unwind_rule *shapes[SHAPE_FRAME_POINTER + 1];
    struct linkage linkage;
    imports_t imports;
    struct map import_names; /* by offset; empty for none */
};

/* Copies the steps, so that the rule is one allocation. */
static struct unwind_rule *keep_rule(const struct unwind_rule *draft)
{
    size_t count = draft->frame_address.count;
    struct unwind_rule *rule;
    Dwarf_Op *next;

    for (int i = 0; i < UNWIND_REGISTERS; i++)
        count += draft->registers[i].count;
    rule = allocate(1, sizeof *rule + count * sizeof *next);
    *rule = *draft;
    next = rule->steps;
    for (int i = -1; i < UNWIND_REGISTERS; i++) {
        struct expression *each = i < 0 ? &rule->frame_address : &rule->registers[i];

        if (each->count)
            each->steps = memcpy(next, each->steps, each->count * sizeof *next);
        next += each->count;
    }
    return rule;
}

static struct unwind_rule *rule_of_shape(enum frame_shape shape)
{
    bool has_pointer = shape == SHAPE_FRAME_POINTER;
    uint8_t base = has_pointer ? arch_unwinding.frame_pointer : arch_unwinding.stack_pointer;
    uint64_t size = has_pointer ? 2 * WORD : WORD;
    Dwarf_Op end = {.atom = DW_OP_bregx, .number = base, .number2 = size};
    Dwarf_Op slot = {.atom = DW_OP_bregx, .number = base, .number2 = size - WORD};
    Dwarf_Op start = {.atom = DW_OP_bregx, .number = base};
    struct unwind_rule draft = {.has_frame_pointer = has_pointer,
                                .unchanged = has_pointer ? 0 : arch_unwinding.callee_saved,
                                .frame_address = {&end, 1}};

    draft.registers[arch_unwinding.program_counter] = (struct expression){&slot, 1};
    draft.registers[arch_unwinding.frame_pointer] = (struct expression){&start, has_pointer};
    return keep_rule(&draft);
}

static struct unwind_rules *rules_of_elf(Elf *elf)
{
    struct unwind_rules *rules = allocate(1, sizeof *rules);

    if (!loadable_init(&rules->file, elf)) {
        free(rules);
        return NULL;
    }
    /* Go always keeps them, and a Go program has a table only for its parts in C. */
    rules->relies_on_frame_pointers =
        !loadable_frames(&rules->file) || find_section(elf, SHT_PROGBITS, ".go.buildinfo");
    rules->shapes[SHAPE_EMPTY] = rule_of_shape(SHAPE_EMPTY);
    rules->shapes[SHAPE_FRAME_POINTER] = rule_of_shape(SHAPE_FRAME_POINTER);
    return rules;
}

struct unwind_rules *unwind_rules_create(const struct binary *binary)
{
    struct unwind_rules *rules = rules_of_elf(binary_file(binary)->elf);

    if (!rules)
        return NULL;
    rules->binary = binary;
    linkage_init(&rules->linkage, rules->file.elf);
    arch_find_imports(&rules->linkage, &rules->imports);
    return rules;
}

struct unwind_rules *unwind_rules_of_vdso(void)
{
    Elf64_Ehdr *image = (Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct unwind_rules *rules;
    Elf *elf;

    if (!image)
        return NULL;
    elf_version(EV_CURRENT);
    elf = elf_memory((char *)image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
    rules = rules_of_elf(elf);
    if (!rules)
        elf_end(elf);
    return rules;
}

void unwind_rules_destroy(struct unwind_rules *rules)
{
    Elf *own = rules && !rules->binary ? rules->file.elf : NULL;

    if (!rules)
        return;
    map_clear(&rules->rows, free);
    map_clear(&rules->import_names, free);
    array_free(&rules->imports);
    linkage_deinit(&rules->linkage);
    free(rules->shapes[SHAPE_EMPTY]);
    free(rules->shapes[SHAPE_FRAME_POINTER]);
    loadable_deinit(&rules->file);
    elf_end(own);
    free(rules);
}

/* Whether the caller's frame pointer is saved just where the frame pointer points. */
static bool has_frame_pointer(const struct unwind_rule *rule)
{
    uint8_t pointer = arch_unwinding.frame_pointer;
    const Dwarf_Op *frame = rule->frame_address.steps, *last;
    struct expression saved = rule->registers[pointer];

    if (saved.count != 2)
        return false;
    last = &saved.steps[1];
    /* A function that aligns its stack says so directly. */
    if (last->atom == DW_OP_breg0 + pointer)
        return last->number == 0;
    return rule->frame_address.count == 1 && frame->atom == DW_OP_bregx &&
           frame->number == pointer && frame->number2 == 2 * (uint64_t)WORD &&
           last->atom == DW_OP_plus_uconst && last->number + frame->number2 == 0;
}

static struct unwind_rule *rule_of_row(Dwarf_Frame *row)
{
    Dwarf_Op room[UNWIND_REGISTERS][LONGEST_SIMPLE_RULE], *steps;
    struct unwind_rule draft = {0};
    int return_address = dwarf_frame_info(row, NULL, NULL, &draft.is_signal_frame);
    size_t count;

    if (dwarf_frame_cfa(row, &steps, &count) == 0)
        draft.frame_address = (struct expression){steps, count};
    for (int i = 0; i < UNWIND_REGISTERS; i++) {
        if (dwarf_frame_register(row, i == arch_unwinding.program_counter ? return_address : i,
                                 room[i], &steps, &count))
            continue;
        draft.registers[i] = (struct expression){steps, count};
        /* The ABI decides for a register with no rule, as libdw 0.188 takes %rbx for lost. */
        if (!count)
            draft.unchanged |= arch_unwinding.callee_saved & 1U << i;
    }
    draft.has_frame_pointer = has_frame_pointer(&draft);
    return keep_rule(&draft);
}

static const struct unwind_rule *rule_without_row(struct unwind_rules *rules, uint64_t address,
                                                  bool is_in_call)
{
    if (rules->relies_on_frame_pointers)
        return rules->shapes[SHAPE_FRAME_POINTER];
    return rules->shapes[arch_frame_shape(
        &rules->file, rules->binary ? binary_function_at(rules->binary, address).address : address,
        address, is_in_call)];
}

const struct unwind_rule *unwind_rule_at(struct unwind_rules *rules, uint64_t offset,
                                         bool is_in_call)
{
    uint64_t address = rules->file.base + offset;

    return !rules->binary || binary_address_of(rules->binary, offset, &address)
               ? unwind_rule_for(rules, address, is_in_call)
               : NULL;
}

const struct unwind_rule *unwind_rule_for(struct unwind_rules *rules, uint64_t address,
                                          bool is_in_call)
{
    struct unwind_rule *rule = map_at_or_above(&rules->rows, address);
    AUTO_FREE Dwarf_Frame *row = NULL;
    uint64_t end;

    if (rule && rule->start <= address)
        return rule;
    if (dwarf_cfi_addrframe(loadable_frames(&rules->file), address, &row))
        return rule_without_row(rules, address, is_in_call);
    if (rules->binary && !mapped_file_is_unchanged(binary_file(rules->binary)))
        return NULL;
    /* Only the end is used: after DW_CFA_restore_state, libdw gives an earlier row's start. */
    dwarf_frame_info(row, NULL, &end, NULL);
    rule = map_get(&rules->rows, end - 1);
    if (!rule)
        map_put(&rules->rows, end - 1, rule = rule_of_row(row));
    rule->start = address;
    return rule;
}

static const char *find_import(const struct unwind_rules *rules, uint64_t offset, bool is_in_call)
{
    const struct import *import;
    struct dynamic_symbol symbol;
    uint64_t address, slot;

    if (!rules->binary || !binary_address_of(rules->binary, offset, &address) ||
        !mapped_file_is_unchanged(binary_file(rules->binary)))
        return "";
    slot = arch_slot_at(&rules->file, address, is_in_call);
    import = array_at_or_below(&rules->imports, slot, slot);
    if (import && import->slot == slot)
        return import->symbol.name;
    return linkage_slot_symbol(&rules->linkage, slot, &symbol) ? symbol.name : "";
}

const char *unwind_import_at(struct unwind_rules *rules, uint64_t offset, bool is_in_call)
{
    char *name = map_get(&rules->import_names, offset);

    if (!name)
        map_put(&rules->import_names, offset,
                name = copy_text(find_import(rules, offset, is_in_call)));
    return *name ? name : NULL;
}
