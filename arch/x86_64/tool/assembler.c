/* Writes trampolines, and the edits that lead to them. */
#include "arch/common/tool/patch_bytes.h"
#include "arch/contract/tool/sdt.h"
#include "arch/x86_64/counting_trampoline.h"
#include "arch/x86_64/tool/instruction.h"
#include "arch/x86_64/tool/unwind_table.h"
#include "cpu.h"
#include "utils/base/map.h"
#include "utils/base/text.h"

enum { TRAP = 0xcc, TRAMPOLINE_ALIGNMENT = 16 };
_Static_assert(TRAMPOLINE_ALIGNMENT + COUNTING_ROOM_SIZE < 64, "DW_CFA_advance_loc must span it");

/* Ends with a displacement, which is made to lead to a place in the image. */
struct pending_edit {
    uint64_t address;
    uint16_t size;
    uint32_t destination;
    uint64_t hook;
    enum edit_kind kind;
};

/* A jump from one moved instruction to another. */
struct inner_jump {
    uint32_t displacement;
    uint64_t target;
};

struct assembler {
    struct disassembler *code;
    slot_uses_t *uses;
    struct patch_image image;
    struct unwind_table unwinding;
    ARRAY(struct pending_edit) edits;
    const sdt_sites_t *sdt_sites;
    bool moves_heap_end;
    bool counts_calls;
    /* Of the function at hand. */
    instructions_t moved;
    ARRAY(struct inner_jump) inner_jumps;
    bool has_other_hook; /* of a library call that has been moved, or of an SDT probe */
};

static bool is_heap_call(const char *name)
{
    return same_text(name, "sbrk") || same_text(name, "brk");
}

struct assembler *assembler_create(struct disassembler *code, slot_uses_t *uses, size_t trampolines,
                                   bool counts_calls)
{
    struct assembler *assembler = allocate(1, sizeof *assembler);

    *assembler = (struct assembler){.code = code, .uses = uses, .counts_calls = counts_calls};
    assembler->moves_heap_end = linkage_imports(code->linkage, is_heap_call);
    assembler->image.layout.code =
        roundup((trampolines + SHARED_CELLS) * sizeof(uint64_t), ARCH_PAGE_SIZE);
    array_extend(&assembler->image.bytes, assembler->image.layout.code);
    return assembler;
}

static uint64_t in_module(const struct assembler *assembler, uint64_t address)
{
    return address - assembler->code->file->base;
}

/* `trailing` is how many bytes of the instruction come after it. */
static void put_displacement(struct assembler *assembler, uint64_t address, size_t trailing)
{
    struct patch_image *image = &assembler->image;

    put_with_fixup(image, in_module(assembler, address) - (here(image) + 4 + trailing), 4, 1, -1);
}

static void put_own_displacement(struct patch_image *image, uint32_t offset)
{
    bytes_put_fixed(&image->bytes, offset - (here(image) + 4), 4);
}

struct hook_call {
    uint32_t start; /* where calls come in */
    uint32_t end;   /* where the hook returns to */
};

static struct hook_call put_hook_call(struct assembler *assembler)
{
    struct patch_image *image = &assembler->image;
    struct hook_call call = {here(image), 0};

    if (assembler->counts_calls) {
        call.start = roundup(here(image) + UNCOUNTED_DISTANCE, TRAMPOLINE_ALIGNMENT);
        while (here(image) < call.start - UNCOUNTED_DISTANCE)
            PUT(image, TRAP);
        PUT(image, 0x48, 0x8b, 0x44, 0x24, 0xf8); /* mov -8(%rsp), %rax */
    }
    PUT(image, 0xff, 0x15); /* call *hook(%rip) */
    put_own_displacement(image, image->layout.hook_count++ * sizeof(uint64_t));
    call.end = here(image);
    if (assembler->counts_calls) {
        PUT(image, SHORT_JUMP, COUNTING_ROOM_SIZE);
        PUT(image, SHORT_JUMP, (uint8_t)(-TIMED_DISTANCE - SHORT_JUMP_SIZE));
        while (here(image) < call.start + COUNTING_ROOM_SIZE)
            PUT(image, TRAP);
    }
    return call;
}

uint32_t assembler_add_library_call(struct assembler *assembler, struct import *import)
{
    struct patch_image *image = &assembler->image;
    struct hook_call call;
    uint32_t start;

    import->cell = here(image);
    import->hook = image->layout.hook_count;
    put_with_fixup(image, 0, sizeof(uint64_t), 0, 1);
    start = here(image);
    call = put_hook_call(assembler);
    set_word(image, import->cell, call.start);
    PUT(image, 0xff, 0x25); /* jmp *slot(%rip) */
    put_displacement(assembler, import->slot, 0);
    array_add(&assembler->unwinding.ranges, {start, here(image), 0, 0});
    pad_to(image, 2 * TRAMPOLINE_ALIGNMENT, TRAP);
    return call.end;
}

static void stand_for(struct assembler *assembler, uint64_t address, uint8_t pushed)
{
    array_add(&assembler->unwinding.rows,
              {here(&assembler->image), in_module(assembler, address), pushed});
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
    assembler->has_other_hook |= use->import->cell != 0;
    return use->import->cell;
}

static void put_copy(struct assembler *assembler, const struct instruction *instruction)
{
    struct patch_image *image = &assembler->image;
    size_t at = instruction->operand_at, trailing = instruction->size - at - 4;
    uint32_t cell;

    bytes_put(&image->bytes, instruction->bytes, at ? at : instruction->size);
    if (!at)
        return;
    cell = take_slot_use(assembler, instruction);
    if (cell)
        put_own_displacement(image, cell);
    else
        put_displacement(assembler, instruction->operand, trailing);
    bytes_put(&image->bytes, instruction->bytes + at + 4, trailing);
}

static void put_jump(struct assembler *assembler, const struct instruction *jump)
{
    struct patch_image *image = &assembler->image;

    if (jump->flow == FLOW_BRANCH)
        PUT(image, 0x0f, 0x80 | jump->condition);
    else
        PUT(image, JUMP);
    if (instruction_at(&assembler->moved, jump->target)) {
        array_add(&assembler->inner_jumps, {here(image), jump->target});
        bytes_put_fixed(&image->bytes, 0, 4);
    } else {
        put_displacement(assembler, jump->target, 0);
    }
}

/* Pushes the original return address, which is kept just after, and jumps. */
static void put_call(struct assembler *assembler, const struct instruction *call)
{
    const uint8_t call_to_jump = 0x30;
    struct patch_image *image = &assembler->image;
    uint32_t jump;

    PUT(image, 0xff, 0x35, call->flow == FLOW_CALL ? JUMP_SIZE : call->size, 0, 0, 0);
    jump = here(image);
    stand_for(assembler, call->address, sizeof(uint64_t));
    if (call->flow == FLOW_CALL) {
        PUT(image, JUMP);
        put_displacement(assembler, call->target, 0);
    } else {
        put_copy(assembler, call);
        image->bytes.items[jump + call->modrm_at] ^= call_to_jump;
    }
    put_module_address(image, in_module(assembler, end_of(call)));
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

/* Of the function at hand, once it has been moved. */
static enum edit_kind kind_of_patch(const struct assembler *assembler, uint64_t start)
{
    if (assembler->has_other_hook)
        return EDIT_UNTIL_END;
    /* A thread that loops in the function's own bytes would come to a new patch in mid-call. */
    array_for_each(jump, &assembler->inner_jumps)
        if (jump->target == start)
            return EDIT_ONE_WAY;
    if (assembler->moved.items->size >= JUMP_SIZE)
        return EDIT_WHOLE;
    /* A landing pad above the module is in the heap's way. malloc would go on with mmap. */
    return assembler->moves_heap_end &&
                   displacement_at(loadable_bytes_at(assembler->code->file, start).next + 1) > 0
               ? EDIT_ONE_WAY
               : EDIT_BY_LANDING;
}

/* Gives the address of the description, which the moved code must follow. */
static uint32_t put_wrapper_jump(struct assembler *assembler, const struct candidate *function)
{
    const uint32_t two_instructions = 13;
    struct patch_image *image = &assembler->image;
    uint32_t description;

    stand_for(assembler, function->moved_start, 0);
    PUT(image, 0x4c, 0x89, 0x5c, 0x24, 0xf0); /* mov %r11, -16(%rsp) */
    description = roundup(here(image) + two_instructions, sizeof(uint64_t));
    PUT(image, 0x4c, 0x8d, 0x1d); /* lea description(%rip), %r11 */
    put_own_displacement(image, description);
    PUT(image, 0xff, 0x25); /* jmp *wrapper(%rip) */
    put_own_displacement(image, wrapper_cell(image));
    pad_to(image, sizeof(uint64_t), TRAP);
    put_description(image, function->wrapped, in_module(assembler, function->symbol.address));
    return description;
}

void assembler_set_sdt_sites(struct assembler *assembler, const sdt_sites_t *sites)
{
    assembler->sdt_sites = sites;
}

static void put_sdt_call(struct assembler *assembler, const struct sdt_probe *probe)
{
    const uint8_t red_zone = 128;
    struct patch_image *image = &assembler->image;

    stand_for(assembler, probe->address, 0);
    PUT(image, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea -128(%rsp), %rsp */
    stand_for(assembler, probe->address, red_zone);
    PUT(image, 0xff, 0x15); /* call *sdt_hook(%rip) */
    put_own_displacement(image, image->layout.code - SDT_CELL * sizeof(uint64_t));
    array_add(&image->sdt_hooks, {here(image), probe});
    PUT(image, 0x48, 0x8d, 0xa4, 0x24, red_zone, 0, 0, 0); /* lea 128(%rsp), %rsp */
    stand_for(assembler, probe->address, 0);
    assembler->has_other_hook = true;
    image->layout.has_wrappers = true;
}

static void put_sdt_call_at(struct assembler *assembler, uint64_t address)
{
    const struct sdt_site *site =
        assembler->sdt_sites ? array_at_or_below(assembler->sdt_sites, address, address) : NULL;

    if (site && site->address == address)
        put_sdt_call(assembler, site->probe);
}

uint32_t assembler_add_function(struct assembler *assembler, const struct candidate *function,
                                bool is_traced)
{
    struct patch_image *image = &assembler->image;
    struct unwind_table *unwinding = &assembler->unwinding;
    uint32_t start = here(image);
    struct hook_call call = {start, 0};
    size_t first_row = unwinding->rows.count;
    AUTO_FREE uint32_t *copies = NULL;
    bool runs_on = true;

    decode_range(assembler->code, function->moved_start,
                 function->moved_end - function->moved_start, &assembler->moved);
    copies = allocate(assembler->moved.count, sizeof *copies);
    assembler->inner_jumps.count = 0;
    assembler->has_other_hook = false;
    stand_for(assembler, function->moved_start, 0);
    if (is_traced)
        call = put_hook_call(assembler);
    else
        image->layout.hook_count++;
    if (function->wrapped.role) {
        uint32_t description = put_wrapper_jump(assembler, function);

        call.end = call.end ?: description;
    }
    array_for_each(instruction, &assembler->moved) {
        copies[instruction - assembler->moved.items] = here(image);
        if (instruction != assembler->moved.items)
            array_add(&image->moves, {in_module(assembler, instruction->address), here(image)});
        runs_on = true;
        put_sdt_call_at(assembler, instruction->address);
        if (instruction->is_padding && instruction->bytes[0] != TRAP)
            continue;
        stand_for(assembler, instruction->address, 0);
        runs_on = put_moved(assembler, instruction);
    }
    if (runs_on) {
        stand_for(assembler, function->moved_end, 0);
        PUT(image, JUMP);
        put_displacement(assembler, function->moved_end, 0);
    }
    array_for_each(jump, &assembler->inner_jumps)
        set_word(image, jump->displacement,
                 copies[instruction_at(&assembler->moved, jump->target) - assembler->moved.items] -
                     (jump->displacement + 4));
    array_add(&unwinding->ranges,
              {start, here(image), first_row, unwinding->rows.count - first_row});
    array_add(&assembler->edits,
              {function->moved_start, JUMP_SIZE, call.start, image->layout.hook_count - 1,
               function->wrapped.role ? EDIT_UNTIL_END
                                      : kind_of_patch(assembler, function->moved_start)});
    pad_to(image, TRAMPOLINE_ALIGNMENT, TRAP);
    return call.end;
}

static void put_edit(struct assembler *assembler, const struct pending_edit *pending)
{
    struct patch_image *image = &assembler->image;
    struct code_edit edit = {in_module(assembler, pending->address),
                             pending->size,
                             {0},
                             {JUMP},
                             pending->hook,
                             .kind = pending->kind};
    uint32_t displacement = here(image) + offsetof(struct code_edit, after) + edit.size - 4;

    if (edit.offset % ARCH_CODE_LINE + edit.size > ARCH_CODE_LINE)
        edit.kind = EDIT_STAYS;
    memcpy(edit.before, loadable_bytes_at(assembler->code->file, pending->address).next, edit.size);
    bytes_put(&image->bytes, &edit, sizeof edit);
    set_word(image, displacement, pending->destination - (edit.offset + edit.size));
    array_add(&image->fixups, {displacement, 4, -1, 1});
}

/* Each only once, as a probe can be in many places. */
static void put_semaphores(struct assembler *assembler)
{
    struct patch_image *image = &assembler->image;
    struct map written = {0};

    array_for_each(hook, &image->sdt_hooks) {
        uint64_t semaphore = hook->probe->semaphore;
        struct code_edit edit = {in_module(assembler, semaphore), sizeof(uint16_t), .after = {1},
                                 image->layout.hook_count - 1,    EDIT_STAYS,       true};

        if (!semaphore || map_put(&written, semaphore, hook))
            continue;
        bytes_put(&image->bytes, &edit, sizeof edit);
        image->layout.edit_count++;
    }
    map_clear(&written, NULL);
}

struct patch_image assembler_finish(struct assembler *assembler)
{
    struct patch_image *image = &assembler->image, finished;

    image->layout.unwind_table = unwind_table_put(&assembler->unwinding, image);
    array_extend(&image->bytes, roundup(here(image), ARCH_PAGE_SIZE));
    array_for_each(use, assembler->uses)
        if (use->import->cell && !use->is_moved)
            array_add(&assembler->edits,
                      {use->operand, 4, use->import->cell, use->import->hook, EDIT_WHOLE});
    array_sort_by(&assembler->edits, hook);
    image->layout.edits = here(image);
    image->layout.edit_count = assembler->edits.count;
    array_for_each(edit, &assembler->edits)
        put_edit(assembler, edit);
    put_semaphores(assembler);
    finished = *image;
    array_free(&assembler->unwinding.ranges);
    array_free(&assembler->unwinding.rows);
    array_free(&assembler->edits);
    array_free(&assembler->moved);
    array_free(&assembler->inner_jumps);
    free(assembler);
    return finished;
}
