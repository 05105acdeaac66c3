/* What the code says of where and how often a function is called. */
#include "arch/contract/tool/unwinding.h"

#include "arch/x86_64/tool/instruction.h"
#include "utils/base/map.h"
#include "utils/base/text.h"

enum { MOST_FOLLOWED = 1 << 14 };

struct call_span arch_find_calls_of(const struct loadable *file, uint64_t function, uint64_t size)
{
    const struct byte_pair call_or_jump = {CALL, JUMP, 0, 0};
    struct call_span span = {0, 0};

    array_for_each(section, &file->sections) {
        for (uint64_t at = 0; section->is_code && find_byte_pair(section, &at, call_or_jump) &&
                              at + JUMP_SIZE <= section->size;
             at++) {
            uint64_t address = section->address + at;

            if (address + JUMP_SIZE + displacement_at(section->bytes + at + 1) == function &&
                address - function >= size)
                span = (struct call_span){span.first ?: address, address};
        }
    }
    return span;
}

/* The callee would take over the frame, and might leave the old slots in it as they are. */
static bool is_tail_call(struct disassembler *code, const struct instruction *instruction)
{
    struct frame_rule rule;

    return is_jump(instruction) && (!loadable_frame_at(code->file, instruction->address, &rule) ||
                                    (rule.base == RSP && rule.offset == sizeof(uint64_t)));
}

/* What follows such a call is unrelated code. */
static bool ends_process(const struct disassembler *code, const struct instruction *instruction)
{
    static const char *const names[] = {"__stack_chk_fail", "__assert_fail", "abort", "exit",
                                        "_exit"};
    struct dynamic_symbol symbol;

    if (instruction->flow != FLOW_CALL ||
        !linkage_slot_symbol(code->linkage, follow_stub(code->file, instruction->target).slot,
                             &symbol))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (same_text(symbol.name, names[i]))
            return true;
    return false;
}

bool arch_call_may_repeat(struct disassembler *code, uint64_t function_end, uint64_t return_address)
{
    ARRAY(uint64_t) waiting = {0};
    struct map seen = {0};
    bool repeats = false;

    /* A call that does not return can be the function's last instruction. */
    if (return_address != function_end)
        array_add(&waiting, return_address);
    for (size_t followed = 0; waiting.count && !repeats; followed++) {
        uint64_t address = waiting.items[--waiting.count];
        struct instruction next;

        if (map_put(&seen, address, code))
            continue;
        repeats = followed >= MOST_FOLLOWED || !decode(code, address, &next) ||
                  next.flow == FLOW_INDIRECT_JUMP || is_tail_call(code, &next) ||
                  end_of(&next) == return_address;
        if (!repeats && goes_on(&next) && end_of(&next) != function_end &&
            !ends_process(code, &next))
            array_add(&waiting, end_of(&next));
        if (!repeats && is_jump(&next))
            array_add(&waiting, next.target);
    }
    map_clear(&seen, NULL);
    array_free(&waiting);
    return repeats;
}
