#include "arch/x86_64/tool/prologue.h"

#define CANNOT_MOVE "it starts with an instruction that cannot be moved"

/* A loop that starts in the first bytes moves whole, up to this size. */
enum { MOST_MOVED = 512 };

static const struct instruction *past_landing(const instructions_t *body)
{
    return body->items + (body->items->is_landing && body->count > 1);
}

/* No loop takes in the making of a frame, so a jump back to that is a tail call like any other. */
static bool calls_itself(const instructions_t *body, const struct instruction *jump)
{
    const struct instruction *first = past_landing(body);

    return jump->target == body->items->address && first->flow == FLOW_NEXT &&
           first->mentions >> RSP & 1 && first->base != RSP;
}

static bool lands_in(const instructions_t *body, const struct instruction *instruction,
                     uint64_t start, uint64_t end)
{
    return is_jump(instruction) && instruction->target >= start && instruction->target < end &&
           !calls_itself(body, instruction);
}

/* Takes in every jump back to the moved code, since the original of that is never run again. */
static uint64_t end_of_loops(const instructions_t *body, uint64_t start, uint64_t end)
{
    for (uint64_t before = 0; before != end && end - start <= MOST_MOVED;) {
        before = end;
        array_for_each(instruction, body)
            if (end_of(instruction) > end && lands_in(body, instruction, start, before))
                end = end_of(instruction);
    }
    return end;
}

bool is_target(const instructions_t *body, uint64_t address)
{
    array_for_each(instruction, body)
        if (lands_in(body, instruction, address, address + 1))
            return true;
    return false;
}

bool is_padded(struct disassembler *code, uint64_t address, uint64_t end)
{
    struct instruction padding;

    for (; address < end; address += padding.size)
        if (!decode(code, address, &padding) || !padding.is_padding)
            return false;
    return true;
}

/*
 * A moved call pushes its original return address, since only libgcc could unwind from one in the
 * trampoline. So it must not return into the patch, or find its target by %rsp.
 */
static bool can_return_to_original(const struct instruction *call, uint64_t moved_start)
{
    const uint8_t mode = 0xc0, base = 0x07, has_index_byte = 0x04;
    const uint8_t *modrm = call->bytes + call->modrm_at;

    if (call->flow == FLOW_INDIRECT_CALL && (*modrm & mode) != mode &&
        (*modrm & base) == has_index_byte && (modrm[1] & base) == has_index_byte)
        return false;
    return end_of(call) >= moved_start + JUMP_SIZE;
}

bool can_be_moved(const struct disassembler *code, const struct instruction *instruction,
                  uint64_t moved_start)
{
    const struct loadable *file = code->file;

    return !instruction->is_fixed &&
           (!is_call(instruction) || can_return_to_original(instruction, moved_start)) &&
           (!instruction->operand ||
            (instruction->operand >= file->base && instruction->operand <= file->end)) &&
           (!instruction->target || loadable_section_at(file, instruction->target));
}

static const char *check_moved(struct disassembler *code, const instructions_t *body,
                               uint64_t start, uint64_t end)
{
    bool is_reached = true;

    array_for_each(each, body) {
        if (lands_in(body, each, body->items->address, end) &&
            (each->address >= end || each->target < start || !instruction_at(body, each->target)))
            return JUMPED_INTO;
        if (each->address < start || each->address >= end)
            continue;
        /* What nothing here leads to is reached from a table: a case, or a handler. */
        is_reached = is_reached || is_target(body, each->address);
        if (!is_reached && !each->is_padding)
            return JUMPED_INTO;
        if (!can_be_moved(code, each, start))
            return CANNOT_MOVE;
        if (is_call(each) && end_of(each) < end)
            return JUMPED_INTO;
        is_reached = is_reached && goes_on(each);
    }
    return NULL;
}

const char *choose_moved_code(struct disassembler *code, const instructions_t *body, uint64_t limit,
                              struct candidate *function)
{
    const struct instruction *first = body->items, *last = first;
    uint64_t start = first->is_landing ? end_of(first) : first->address;

    array_for_each(each, body) {
        if (each->flow == FLOW_CALL && each->target > first->address &&
            each->target < end_of(array_last(body)))
            return "it calls into its own middle";
        if (each->address < start + JUMP_SIZE)
            last = each;
    }
    if (end_of(last) < start + JUMP_SIZE && (goes_on(last) || start + JUMP_SIZE > limit ||
                                             !is_padded(code, end_of(last), start + JUMP_SIZE)))
        return "it is too short for a jump";
    function->moved_start = start;
    function->moved_end = end_of_loops(body, start, end_of(last));
    if (function->moved_end - start > MOST_MOVED)
        return JUMPED_INTO;
    return check_moved(code, body, start, function->moved_end);
}

bool is_entered_by_call(struct disassembler *code, uint64_t address)
{
    struct frame_rule rule;

    if (address == code->file->entry)
        return false;
    return !loadable_frame_at(code->file, address, &rule) ||
           (rule.has_caller && rule.base == RSP && rule.offset == 8);
}

/* `rule` is the one that was last looked up, for an earlier address of the same function. */
static bool is_return_slot(struct loadable *file, struct frame_rule *rule, uint64_t function,
                           uint64_t address, int base, int64_t offset)
{
    if ((base != RSP && base != RBP) || offset < 0)
        return false;
    if (address >= rule->end && !loadable_frame_at(file, address, rule))
        *rule = address == function ? (struct frame_rule){address + 1, RSP, 8, true}
                                    : (struct frame_rule){UINT64_MAX, FRAME_COMPUTED, 0, true};
    /* A realigned frame has a copy above its frame pointer, where a plain one has the real. */
    return rule->base == FRAME_COMPUTED ? base == RBP && offset == 8
                                        : base == rule->base && offset == rule->offset - 8;
}

bool uses_return_address(struct disassembler *code, const instructions_t *body)
{
    struct frame_rule rule = {0};

    array_for_each(each, body) {
        /* Each pop of an epilogue has a rule of its own, and libdw is slow to look one up. */
        if (each->is_pop && each > body->items && each[-1].is_pop && rule.base == RSP &&
            rule.end == each->address && rule.offset > 16)
            rule = (struct frame_rule){end_of(each), RSP, rule.offset - 8, true};
        if ((each->is_pop || each->copies_word) &&
            is_return_slot(code->file, &rule, body->items->address, each->address,
                           each->is_pop ? RSP : each->base, each->is_pop ? 0 : each->offset))
            return true;
    }
    return false;
}

static bool may_load_return_address(struct loadable *file, uint64_t address, uint64_t size)
{
    const uint8_t wide = 0x48, any_register = 0x04, load = 0x8b, stack_pointer_alone = 0x24;
    struct cursor code = loadable_bytes_at(file, address);
    struct frame_rule rule = {0};

    for (uint64_t at = 0; at + 4 <= MIN(size, code.left); at++) {
        const uint8_t *bytes = code.next + at;
        int mode = bytes[2] >> 6, base = bytes[2] & 7;
        bool by_stack_pointer = base == 4 && bytes[3] == stack_pointer_alone && mode != 3;
        struct cursor offset;

        if ((bytes[0] & ~any_register) != wide || bytes[1] != load ||
            !(by_stack_pointer || (base == 5 && mode == 1)))
            continue;
        offset = cursor_over(bytes + 3 + by_stack_pointer, code.left - at - 3 - by_stack_pointer);
        if (is_return_slot(file, &rule, address, address + at, by_stack_pointer ? RSP : RBP,
                           mode == 1 ? (int8_t)cursor_fixed(&offset, 1)
                           : mode    ? (int32_t)cursor_fixed(&offset, 4)
                                     : 0))
            return true;
    }
    return false;
}

/* Where the bytes at an address would jump to, or 0. */
static uint64_t jump_target(struct cursor code, uint64_t address)
{
    const uint8_t short_jump = 0xeb;

    if (code.left >= JUMP_SIZE && *code.next == JUMP)
        return address + JUMP_SIZE + displacement_at(code.next + 1);
    return code.left >= 2 && *code.next == short_jump ? address + 2 + (int8_t)code.next[1] : 0;
}

/* The size, with its padding, of the function that the unwind table has at an address; or 0. */
static uint64_t size_of_function(const struct loadable *file, uint64_t address)
{
    const struct unwind_index *index = unwind_index_of(file);
    const struct indexed_function *row =
        index ? unwind_index_find(index, address - file->unwind_index) : NULL;

    return row && file->unwind_index + row->code == address ? (int64_t)row[1].code - row->code : 0;
}

/* A library reaches the functions that it exports through its own PLT. */
static uint64_t past_own_plt(const struct loadable *file, const struct linkage *linkage,
                             uint64_t target)
{
    const struct section *section = loadable_section_at(file, target);
    struct dynamic_symbol symbol;

    if (!section || !section->is_plt)
        return target;
    return linkage_slot_symbol(linkage, follow_stub(file, target).slot, &symbol) &&
                   symbol.is_defined
               ? symbol.address
               : 0;
}

/* A tail call hands the return address on, so the first few functions reached so count too. */
bool arch_may_load_return_address(struct loadable *file, const struct linkage *linkage,
                                  uint64_t address, uint64_t size)
{
    struct {
        uint64_t address, size;
    } reached[8] = {{address, size}};
    size_t count = 1;

    for (size_t i = 0; i < count; i++) {
        struct cursor code = loadable_bytes_at(file, reached[i].address);

        if (may_load_return_address(file, reached[i].address, reached[i].size))
            return true;
        for (uint64_t at = 0; at < reached[i].size && code.left && count < COUNT_OF(reached);
             at++, cursor_skip(&code, 1)) {
            uint64_t target = jump_target(code, reached[i].address + at);

            if (!target || target - reached[i].address < reached[i].size)
                continue;
            reached[count].address = past_own_plt(file, linkage, target);
            reached[count].size = size_of_function(file, reached[count].address);
            count += reached[count].size > 0;
        }
    }
    return false;
}
