/* Writes trampolines, and the edits that lead to them. */
#include "arch/x86_64/tool/instruction.h"
#include "arch/x86_64/tool/plan_bytes.h"
#include "arch/x86_64/tool/unwind_table.h"
#include "cpu.h"

enum { TRAP = 0xcc, TRAMPOLINE_ALIGNMENT = 16 };

/* Ends with a displacement, which is made to lead to a place in the plan. */
struct pending_edit {
    uint64_t address;
    uint16_t size;
    uint32_t destination;
};

/* A jump from one moved instruction to another. */
struct inner_jump {
    uint32_t displacement;
    uint64_t target;
};

struct assembler {
    struct disassembler *code;
    slot_uses_t *uses;
    struct plan_image plan;
    struct unwind_table unwinding;
    ARRAY(struct pending_edit) edits;
    /* Of the function at hand. */
    instructions_t moved;
    ARRAY(struct inner_jump) inner_jumps;
};

struct assembler *assembler_create(struct disassembler *code, slot_uses_t *uses, size_t trampolines)
{
    struct assembler *assembler = allocate(1, sizeof *assembler);

    *assembler = (struct assembler){.code = code, .uses = uses};
    assembler->plan.layout.code = roundup(trampolines * sizeof(uint64_t), ARCH_PAGE_SIZE);
    array_extend(&assembler->plan.bytes, assembler->plan.layout.code);
    return assembler;
}

static uint64_t in_module(const struct assembler *assembler, uint64_t address)
{
    return address - assembler->code->file->base;
}

/* `trailing` is how many bytes of the instruction come after it. */
static void put_displacement(struct assembler *assembler, uint64_t address, size_t trailing)
{
    struct plan_image *plan = &assembler->plan;

    put_with_fixup(plan, in_module(assembler, address) - (here(plan) + 4 + trailing), 4, 1, -1);
}

static void put_own_displacement(struct plan_image *plan, uint32_t offset)
{
    bytes_put_fixed(&plan->bytes, offset - (here(plan) + 4), 4);
}

static uint32_t put_hook_call(struct plan_image *plan)
{
    PUT(plan, 0xff, 0x15); /* call *hook(%rip) */
    put_own_displacement(plan, plan->layout.hook_count++ * sizeof(uint64_t));
    return here(plan);
}

uint32_t assembler_add_library_call(struct assembler *assembler, struct import *import)
{
    struct plan_image *plan = &assembler->plan;
    uint32_t start, callee;

    import->cell = here(plan);
    start = import->cell + sizeof(uint64_t);
    put_with_fixup(plan, start, sizeof(uint64_t), 0, 1);
    callee = put_hook_call(plan);
    PUT(plan, 0xff, 0x25); /* jmp *slot(%rip) */
    put_displacement(assembler, import->slot, 0);
    array_add(&assembler->unwinding.ranges, {start, here(plan), 0, 0});
    pad_to(plan, 2 * TRAMPOLINE_ALIGNMENT, TRAP);
    return callee;
}

static void stand_for(struct assembler *assembler, uint64_t address, bool has_pushed)
{
    array_add(&assembler->unwinding.rows,
              {here(&assembler->plan), in_module(assembler, address), has_pushed});
}

/* The cell that the instruction is to read instead of a GOT slot, or 0. */
static uint32_t take_slot_use(struct assembler *assembler, const struct instruction *instruction)
{
    uint64_t operand = instruction->address + instruction->operand_at;
    size_t before = array_count_up_to(assembler->uses, operand, operand);
    struct slot_use *use = before ? &assembler->uses->items[before - 1] : NULL;

    if (!use || use->operand != operand)
        return 0;
    use->is_moved = true;
    return use->import->cell;
}

static void put_copy(struct assembler *assembler, const struct instruction *instruction)
{
    struct plan_image *plan = &assembler->plan;
    size_t at = instruction->operand_at, trailing = instruction->size - at - 4;
    uint32_t cell;

    bytes_put(&plan->bytes, instruction->bytes, at ? at : instruction->size);
    if (!at)
        return;
    cell = take_slot_use(assembler, instruction);
    if (cell)
        put_own_displacement(plan, cell);
    else
        put_displacement(assembler, instruction->operand, trailing);
    bytes_put(&plan->bytes, instruction->bytes + at + 4, trailing);
}

static void put_jump(struct assembler *assembler, const struct instruction *jump)
{
    struct plan_image *plan = &assembler->plan;

    if (jump->flow == FLOW_BRANCH)
        PUT(plan, 0x0f, 0x80 | jump->condition);
    else
        PUT(plan, JUMP);
    if (instruction_at(&assembler->moved, jump->target)) {
        array_add(&assembler->inner_jumps, {here(plan), jump->target});
        bytes_put_fixed(&plan->bytes, 0, 4);
    } else {
        put_displacement(assembler, jump->target, 0);
    }
}

/* Pushes the original return address, which is kept just after, and jumps. */
static void put_call(struct assembler *assembler, const struct instruction *call)
{
    const uint8_t call_to_jump = 0x30;
    struct plan_image *plan = &assembler->plan;
    uint32_t jump;

    PUT(plan, 0xff, 0x35, call->flow == FLOW_CALL ? JUMP_SIZE : call->size, 0, 0, 0);
    jump = here(plan);
    stand_for(assembler, call->address, true);
    if (call->flow == FLOW_CALL) {
        PUT(plan, JUMP);
        put_displacement(assembler, call->target, 0);
    } else {
        put_copy(assembler, call);
        plan->bytes.items[jump + call->modrm_at] ^= call_to_jump;
    }
    put_module_address(plan, in_module(assembler, end_of(call)));
}

/* Returns whether the trampoline runs on past it. */
static bool put_moved(struct assembler *assembler, const struct instruction *instruction)
{
    if (is_call(instruction)) {
        put_call(assembler, instruction);
        return false;
    }
    if (is_jump(instruction))
        put_jump(assembler, instruction);
    else
        put_copy(assembler, instruction);
    return goes_on(instruction);
}

uint32_t assembler_add_function(struct assembler *assembler, const struct candidate *function)
{
    struct plan_image *plan = &assembler->plan;
    struct unwind_table *unwinding = &assembler->unwinding;
    uint32_t start = here(plan), callee;
    size_t first_row = unwinding->rows.count;
    AUTO_FREE uint32_t *copies = NULL;
    bool runs_on = true;

    decode_range(assembler->code, function->moved_start,
                 function->moved_end - function->moved_start, &assembler->moved);
    copies = allocate(assembler->moved.count, sizeof *copies);
    assembler->inner_jumps.count = 0;
    stand_for(assembler, function->moved_start, false);
    callee = put_hook_call(plan);
    array_for_each(instruction, &assembler->moved) {
        copies[instruction - assembler->moved.items] = here(plan);
        runs_on = true;
        if (instruction->is_padding && instruction->bytes[0] != TRAP)
            continue;
        stand_for(assembler, instruction->address, false);
        runs_on = put_moved(assembler, instruction);
    }
    if (runs_on) {
        stand_for(assembler, function->moved_end, false);
        PUT(plan, JUMP);
        put_displacement(assembler, function->moved_end, 0);
    }
    array_for_each(jump, &assembler->inner_jumps)
        set_word(plan, jump->displacement,
                 copies[instruction_at(&assembler->moved, jump->target) - assembler->moved.items] -
                     (jump->displacement + 4));
    array_add(&unwinding->ranges,
              {start, here(plan), first_row, unwinding->rows.count - first_row});
    array_add(&assembler->edits, {function->moved_start, JUMP_SIZE, start});
    pad_to(plan, TRAMPOLINE_ALIGNMENT, TRAP);
    return callee;
}

static void put_edit(struct assembler *assembler, const struct pending_edit *pending)
{
    struct plan_image *plan = &assembler->plan;
    struct code_edit edit = {in_module(assembler, pending->address), pending->size, {0}, {JUMP}};
    uint32_t displacement = here(plan) + offsetof(struct code_edit, after) + edit.size - 4;

    memcpy(edit.before, loadable_bytes_at(assembler->code->file, pending->address).next, edit.size);
    bytes_put(&plan->bytes, &edit, sizeof edit);
    set_word(plan, displacement, pending->destination - (edit.offset + edit.size));
    array_add(&plan->fixups, {displacement, 4, -1, 1});
}

struct plan_image assembler_finish(struct assembler *assembler)
{
    struct plan_image *plan = &assembler->plan, finished;

    plan->layout.unwind_table = unwind_table_put(&assembler->unwinding, plan);
    array_extend(&plan->bytes, roundup(here(plan), ARCH_PAGE_SIZE));
    array_for_each(use, assembler->uses)
        if (use->import->cell && !use->is_moved)
            array_add(&assembler->edits, {use->operand, 4, use->import->cell});
    plan->layout.edits = here(plan);
    plan->layout.edit_count = assembler->edits.count;
    array_for_each(edit, &assembler->edits)
        put_edit(assembler, edit);
    finished = *plan;
    array_free(&assembler->unwinding.ranges);
    array_free(&assembler->unwinding.rows);
    array_free(&assembler->edits);
    array_free(&assembler->moved);
    array_free(&assembler->inner_jumps);
    free(assembler);
    return finished;
}
