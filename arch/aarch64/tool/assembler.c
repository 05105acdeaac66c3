/*
 * Writes trampolines, and the edits that lead to them. A function or a PLT entry gives its first
 * instruction up for a jump to this:
 *
 *     stp x16, x30, [sp, #-16]!      so the return address is in the call's slot
 *     adrp, ldr, blr x16             the hook
 *     ldp x16, x30, [sp], #16
 *     the instruction, and a jump back
 *
 * A call through a register, as -fno-plt makes, is sent to a dispatcher. That goes to an import's
 * trampoline if the register holds what is in the import's slot, and else where the register says.
 */
#include "arch/aarch64/frame_walk.h"
#include "arch/aarch64/tool/disassembler.h"
#include "arch/common/tool/patch_bytes.h"
#include "cpu.h"

#define OP_PUSH 0xa9bf7bf0U
#define OP_POP 0xa8c17bf0U
#define OP_ADRP_X16 0x90000010U
#define OP_ADR_X17 0x10000011U
#define OP_LOAD_X16 0xf9400210U
#define OP_CALL_X16 0xd63f0200U
#define OP_LOAD_NEARBY 0x58000000U
#define OP_PUSH_SCRATCH 0xa9bf47f0U /* x16 and x17 */
#define OP_POP_SCRATCH 0xa8c147f0U
#define OP_LOAD 0xf9400000U
#define OP_EOR 0xca000000U
#define OP_CBNZ 0xb5000000U

struct pending_edit {
    uint64_t address;
    uint32_t trampoline;
    uint32_t branch; /* OP_B or OP_BL */
};

struct assembler {
    struct loadable *file;
    const slot_uses_t *uses;
    struct patch_image image;
    ARRAY(struct pending_edit) edits;
    bytes_t frame_rules; /* of one FDE for all trampolines */
    uint32_t ruled_up_to;
};

struct assembler *assembler_create(struct disassembler *code, slot_uses_t *uses, size_t trampolines,
                                   bool counts_calls)
{
    struct assembler *assembler = allocate(1, sizeof *assembler);
    uint32_t start = roundup((trampolines + SHARED_CELLS) * sizeof(uint64_t), ARCH_LARGEST_PAGE);

    (void)counts_calls;
    *assembler = (struct assembler){
        .file = code->file, .uses = uses, .image.layout.code = start, .ruled_up_to = start};
    array_extend(&assembler->image.bytes, start);
    return assembler;
}

static void put(struct assembler *assembler, uint32_t word)
{
    bytes_put_fixed(&assembler->image.bytes, word, sizeof word);
}

static void put_jump(struct assembler *assembler, uint64_t address)
{
    uint32_t from = here(&assembler->image);

    array_add(&assembler->image.fixups, {from, INSTRUCTION_SIZE, 1, -1});
    put(assembler, arch_fix_up(OP_B, INSTRUCTION_SIZE, address - assembler->file->base - from));
}

/* From here on the frame has this size, and x30 follows this rule. */
static void put_rule(struct assembler *assembler, uint64_t frame_size, const uint8_t *link_rule,
                     size_t size)
{
    uint32_t advance = (here(&assembler->image) - assembler->ruled_up_to) / INSTRUCTION_SIZE;

    array_add(&assembler->frame_rules, DW_CFA_advance_loc | advance);
    array_add(&assembler->frame_rules, DW_CFA_def_cfa_offset);
    bytes_put_varint(&assembler->frame_rules, frame_size);
    bytes_put(&assembler->frame_rules, link_rule, size);
    assembler->ruled_up_to = here(&assembler->image);
}

static const uint8_t link_in_slot[] = {DW_CFA_offset | LINK, 1};
static const uint8_t link_as_it_is[] = {DW_CFA_same_value, LINK};
static const uint8_t link_signed[] = {
    DW_CFA_val_expression, LINK,      6,           DW_OP_breg0 + LINK, 0,
    DW_OP_lit16,           DW_OP_shl, DW_OP_lit16, DW_OP_shr};

static void put_address(struct assembler *assembler, uint64_t address)
{
    put_module_address(&assembler->image, address - assembler->file->base);
}

static void put_own_jump(struct assembler *assembler, uint32_t to)
{
    put(assembler, arch_fix_up(OP_B, INSTRUCTION_SIZE, (uint64_t)to - here(&assembler->image)));
}

/* Sets a register to what is in a GOT slot. */
static void put_slot_load(struct assembler *assembler, unsigned number, uint64_t slot)
{
    put(assembler, OP_LOAD_NEARBY | 2 << 5 | number);
    put_own_jump(assembler, here(&assembler->image) + INSTRUCTION_SIZE + sizeof slot);
    put_address(assembler, slot);
    put(assembler, OP_LOAD | number << 5 | number);
}

static void put_moved(struct assembler *assembler, uint64_t address)
{
    uint32_t op = instruction_at(assembler->file, address);
    uint64_t next = address + INSTRUCTION_SIZE;
    struct frame_walk walk = FRAME_WALK_START;
    int width = condition_offset_bits(op);

    if (is_b(op)) {
        put_jump(assembler, branch_target(op, address));
    } else if (width) {
        put(assembler, op ^ (bits(op, 5, width) ^ 2) << 5);
        put_jump(assembler, next);
        put_jump(assembler, branch_target(op, address));
    } else if (is_adr_or_adrp(op)) {
        put(assembler, OP_LOAD_NEARBY | 2 << 5 | rd_of(op));
        put_jump(assembler, next);
        put_address(assembler, adr_value(op, address));
    } else {
        put(assembler, op);
        walk_step(&walk, op);
        put_rule(assembler, -walk.values[STACK_POINTER], link_signed,
                 signing_key(op) ? sizeof link_signed : 0);
        put_jump(assembler, next);
        put_rule(assembler, 0, link_as_it_is, sizeof link_as_it_is);
    }
}

/* Sets x16 to a word of the image. */
static void put_own_load(struct assembler *assembler, uint32_t offset)
{
    uint32_t pages = (offset >> 12) - (here(&assembler->image) >> 12);

    put(assembler, OP_ADRP_X16 | bits(pages, 0, 2) << 29 | bits(pages, 2, 19) << 5);
    put(assembler, OP_LOAD_X16 | bits(offset, 3, 9) << 10);
}

/* Gives the address that the hook returns to. */
static uint32_t put_hook_call(struct assembler *assembler)
{
    uint32_t callee;

    put(assembler, OP_PUSH);
    put_rule(assembler, 16, link_in_slot, sizeof link_in_slot);
    put_own_load(assembler, assembler->image.layout.hook_count++ * sizeof(uint64_t));
    put(assembler, OP_CALL_X16);
    callee = here(&assembler->image);
    put(assembler, OP_POP);
    put_rule(assembler, 0, link_as_it_is, sizeof link_as_it_is);
    return callee;
}

static bool is_plt_entry(const struct assembler *assembler, const struct slot_use *use)
{
    return is_adrp(instruction_at(assembler->file, use->operand));
}

uint32_t assembler_add_library_call(struct assembler *assembler, struct import *import)
{
    const struct slot_use *use = assembler->uses->items;
    uint32_t callee;

    import->cell = here(&assembler->image);
    callee = put_hook_call(assembler);
    if (import->is_address) {
        put_slot_load(assembler, 16, import->slot);
        put(assembler, OP_BR | 16 << 5);
        return callee;
    }
    /* Lazy binding needs the rest of the PLT entry. */
    while (use->import != import)
        use++;
    put_moved(assembler, use->operand);
    return callee;
}

/* Falls through, with nothing changed, unless `holder` has the import's address. */
static void put_dispatch(struct assembler *assembler, unsigned holder, const struct import *import)
{
    unsigned scratch = holder == 16 ? 17 : 16;

    put(assembler, OP_PUSH_SCRATCH);
    put_rule(assembler, 16, NULL, 0);
    put_slot_load(assembler, scratch, import->slot);
    put(assembler, OP_EOR | holder << 16 | scratch << 5 | scratch);
    put(assembler, OP_CBNZ | 3 << 5 | scratch);
    put(assembler, OP_POP_SCRATCH);
    put_rule(assembler, 0, NULL, 0);
    put_own_jump(assembler, import->cell);
    put_rule(assembler, 16, NULL, 0);
    put(assembler, OP_POP_SCRATCH);
    put_rule(assembler, 0, NULL, 0);
}

/* Takes the uses at one address, which paths with different imports may share. */
static void put_dispatcher(struct assembler *assembler, const struct slot_use *first,
                           const struct slot_use *end)
{
    uint32_t op = instruction_at(assembler->file, first->operand), start = here(&assembler->image);

    for (const struct slot_use *use = first; use < end; use++)
        if (use->import->cell && (use == first || use->import != use[-1].import))
            put_dispatch(assembler, rn_of(op), use->import);
    if (here(&assembler->image) == start)
        return;
    put(assembler, OP_BR | rn_of(op) << 5);
    array_add(&assembler->edits, {first->operand, start, is_call(op) ? OP_BL : OP_B});
}

static void put_dispatchers(struct assembler *assembler)
{
    const slot_uses_t *uses = assembler->uses;

    for (size_t first = 0, end; first < uses->count; first = end) {
        const struct slot_use *use = &uses->items[first];

        end = array_count_up_to(uses, operand, use->operand);
        if (!is_plt_entry(assembler, use))
            put_dispatcher(assembler, use, uses->items + end);
        else if (use->import->cell)
            array_add(&assembler->edits, {use->operand, use->import->cell, OP_B});
    }
}

/* Gives the address of the description, which the moved code must follow. */
static uint32_t put_wrapper_jump(struct assembler *assembler, const struct candidate *function)
{
    struct patch_image *image = &assembler->image;

    if (here(image) % sizeof(uint64_t))
        put(assembler, OP_NOP);
    put_own_load(assembler, wrapper_cell(image));
    put(assembler, OP_ADR_X17 | 2 << 5);
    put(assembler, OP_BR | 16 << 5);
    put_description(image, function->wrapped, function->symbol.address - assembler->file->base);
    put_rule(assembler, 0, NULL, 0);
    return *array_last(&image->wrapped);
}

uint32_t assembler_add_function(struct assembler *assembler, const struct candidate *function,
                                bool is_traced)
{
    uint32_t callee = 0;

    array_add(&assembler->edits, {function->moved_start, here(&assembler->image), OP_B});
    if (is_traced)
        callee = put_hook_call(assembler);
    else
        assembler->image.layout.hook_count++;
    if (function->wrapped.role) {
        uint32_t description = put_wrapper_jump(assembler, function);

        callee = callee ?: description;
    }
    put_moved(assembler, function->moved_start);
    return callee;
}

/* An .eh_frame_hdr with one entry, and the .eh_frame that it points to. */
static void put_unwind_table(struct assembler *assembler)
{
    struct patch_image *image = &assembler->image;
    uint32_t header = here(image), common, rules;

    image->layout.unwind_table = header;
    begin_unwind_index(image, 1);
    put(assembler, image->layout.code - header);
    put(assembler, 0);
    common = begin_entry(image);
    PUT(image, 0, 0, 0, 0, 1, 'z', 'R', 0);
    PUT(image, INSTRUCTION_SIZE, MINUS_EIGHT, LINK, 1, NEAR_ADDRESS, DW_CFA_def_cfa, STACK_POINTER,
        0);
    end_entry(image, common);
    rules = begin_rules(image, common, image->layout.code, header);
    set_word(image, common - sizeof rules, rules - header);
    bytes_put(&image->bytes, assembler->frame_rules.items, assembler->frame_rules.count);
    end_entry(image, rules);
    put(assembler, 0);
}

static void put_edit(struct assembler *assembler, const struct pending_edit *pending)
{
    /* Few instructions may change while threads run them. */
    struct code_edit edit = {pending->address - assembler->file->base, INSTRUCTION_SIZE,
                             .kind = EDIT_STAYS};
    uint32_t before = instruction_at(assembler->file, pending->address);
    uint32_t after =
        arch_fix_up(pending->branch, edit.size, (uint64_t)pending->trampoline - edit.offset);

    memcpy(edit.before, &before, sizeof before);
    memcpy(edit.after, &after, sizeof after);
    array_add(&assembler->image.fixups,
              {here(&assembler->image) + offsetof(struct code_edit, after), edit.size, -1, 1});
    bytes_put(&assembler->image.bytes, &edit, sizeof edit);
}

struct patch_image assembler_finish(struct assembler *assembler)
{
    struct patch_image image;

    put_dispatchers(assembler);
    put_unwind_table(assembler);
    array_extend(&assembler->image.bytes, roundup(here(&assembler->image), ARCH_LARGEST_PAGE));
    assembler->image.layout.edits = here(&assembler->image);
    assembler->image.layout.edit_count = assembler->edits.count;
    array_for_each(pending, &assembler->edits)
        put_edit(assembler, pending);
    image = assembler->image;
    array_free(&assembler->edits);
    array_free(&assembler->frame_rules);
    free(assembler);
    return image;
}
