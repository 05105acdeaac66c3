/*
 * Finds the instructions that call through the GOT: PLT entries, and the `blr` or `br` that ends
 * -fno-plt's adrp and ldr. The scheduler moves those three apart, so their registers are followed.
 */
#include "arch/aarch64/tool/disassembler.h"
#include "arch/aarch64/tool/effects.h"
#include "utils/base/map.h"

enum { ARGUMENT_REGISTERS = 8, FIRST_KEPT_BY_CALLS = 19, ADRP_PAGE = 4096 };
/* In instructions, for one adrp. It keeps the time linear. */
enum { LONGEST_SEARCH = 1 << 14 };

/* An instruction, and a register that holds a page of the GOT or what has been loaded from it. */
struct lead {
    uint64_t address;
    unsigned holder;
    struct import *import; /* null for the page */
};

struct search {
    const struct loadable *file;
    imports_t *imports;
    slot_uses_t *uses;
    struct symbol function;
    uint64_t page;
    ARRAY(struct lead) pending;
    struct map seen;
};

static void add_use(struct search *search, uint64_t address, struct import *import)
{
    import->is_called = true;
    array_add(search->uses, {address, import, false});
}

/* The code may call through the register in some way that is not seen. */
static void lose_track(struct search *search, const struct lead *lead)
{
    for (uint64_t slot = search->page; !lead->import && slot < search->page + ADRP_PAGE;
         slot += 8) {
        struct import *import = import_at(search->imports, slot);

        if (import)
            import->escapes |= import->is_address;
    }
    if (lead->import)
        lead->import->escapes = true;
}

static void go_on(struct search *search, struct lead lead, uint64_t address)
{
    uint64_t index = (address - search->function.address) / INSTRUCTION_SIZE;
    uint64_t place = lead.import ? lead.import->slot % ADRP_PAGE + 1 : 0;

    lead.address = address;
    if (address - search->function.address < search->function.size &&
        !map_put(&search->seen, (index << 13 | place) << 5 | lead.holder, search))
        array_add(&search->pending, lead);
}

static void note_read(struct search *search, struct lead lead, uint32_t op, struct copy copy)
{
    struct transfer transfer = decode_transfer(op);
    uint64_t next = lead.address + INSTRUCTION_SIZE;

    if (copy.size == sizeof(uint64_t) && copy.to < STACK_POINTER) {
        lead.holder = copy.to;
        go_on(search, lead, next);
    } else if (lead.import && is_plain_register_branch(op) && lead.holder != LINK) {
        add_use(search, lead.address, lead.import);
    } else if (!lead.import && is_pointer_load(op)) {
        lead.import = import_at(search->imports, search->page + transfer.offset);
        lead.holder = rd_of(op);
        if (lead.import && lead.import->is_address && lead.holder < STACK_POINTER)
            go_on(search, lead, next);
    } else if (lead.import || copy.size || (transfer.count && rn_of(op) != lead.holder)) {
        lose_track(search, &lead);
    }
}

static void follow(struct search *search, struct lead lead)
{
    uint32_t op = instruction_at(search->file, lead.address);
    struct effects effects = effects_of(op);
    uint64_t target = is_bl(op) ? 0 : branch_target(op, lead.address);
    bool is_read = effects.read & register_bit(lead.holder);
    bool leaves = is_call(op) || is_register_branch(op) ||
                  (target && target - search->function.address >= search->function.size);

    /* Under BTI a tail call goes by a copy in x16. What it leaves behind is no argument. */
    if (is_read && effects.copy.size && effects.copy.to == 16)
        effects.written |= register_bit(lead.holder);
    if (is_read)
        note_read(search, lead, op, effects.copy);
    else if (lead.import && leaves && lead.holder < ARGUMENT_REGISTERS)
        lose_track(search, &lead);
    if (effects.written & register_bit(lead.holder) ||
        (is_call(op) && (lead.holder < FIRST_KEPT_BY_CALLS || lead.holder == LINK)))
        return;
    if (target)
        go_on(search, lead, target);
    if (is_call(op) || !ends_run(op))
        go_on(search, lead, lead.address + INSTRUCTION_SIZE);
}

static void follow_page(struct search *search, struct lead page)
{
    go_on(search, page, page.address + INSTRUCTION_SIZE);
    for (int steps = 0; search->pending.count && steps < LONGEST_SEARCH; steps++)
        follow(search, search->pending.items[--search->pending.count]);
    if (search->pending.count)
        lose_track(search, &page);
    search->pending.count = 0;
    map_clear(&search->seen, NULL);
}

static bool has_address_slots(const imports_t *imports, uint64_t page)
{
    for (size_t i = array_count_up_to(imports, slot, page + ADRP_PAGE - 1);
         i-- && imports->items[i].slot >= page;)
        if (imports->items[i].is_address)
            return true;
    return false;
}

static int compare_uses(const void *left, const void *right)
{
    const struct slot_use *a = left, *b = right;

    return COMPARE(a->operand, b->operand) ?: COMPARE(a->import->slot, b->import->slot);
}

void arch_find_slot_uses(struct disassembler *code, imports_t *imports,
                         struct function_finder finder, slot_uses_t *uses)
{
    struct search search = {.file = code->file, .imports = imports, .uses = uses};

    array_for_each(section, &code->file->sections) {
        struct cursor words = cursor_over(section->bytes, section->is_code ? section->size : 0);

        for (uint64_t at = section->address; words.left; at += INSTRUCTION_SIZE) {
            uint32_t op = cursor_fixed(&words, INSTRUCTION_SIZE);
            struct import *import;

            if (!is_adrp(op) || rd_of(op) == STACK_POINTER)
                continue;
            search.page = adr_value(op, at);
            if (section->is_plt && (import = import_at(imports, plt_slot(code->file, at)))) {
                add_use(&search, at, import);
            } else if (!section->is_plt && has_address_slots(imports, search.page)) {
                search.function = finder.find(finder.context, at);
                if (!search.function.size)
                    search.function = (struct symbol){.address = at, .size = words.left};
                follow_page(&search, (struct lead){at, rd_of(op), NULL});
            }
        }
    }
    array_sort(uses, compare_uses);
    array_free(&search.pending);
}
