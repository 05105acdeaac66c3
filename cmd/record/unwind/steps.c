#include "cmd/record/unwind/steps.h"

#include <dwarf.h>

#include "cmd/record/unwind/rules.h"
#include "utils/base/units.h"

enum { WORD = sizeof(uint64_t), FRAME_END = -1 };

/* The first step or two of an expression: a register or the frame's end, plus a number. */
struct sum {
    int base;
    int64_t offset;
    size_t steps; /* 0 if it starts otherwise */
};

static struct sum read_sum(struct expression expression)
{
    const Dwarf_Op *first = expression.steps;

    if (expression.count == 2 && first->atom == DW_OP_call_frame_cfa)
        first++;
    if (!expression.count)
        return (struct sum){0};
    if (first->atom == DW_OP_plus_uconst && first != expression.steps)
        return (struct sum){FRAME_END, first->number, 2};
    if (first->atom == DW_OP_bregx)
        return (struct sum){first->number, first->number2, 1};
    return first->atom >= DW_OP_breg0 && first->atom <= DW_OP_breg31
               ? (struct sum){first->atom - DW_OP_breg0, first->number, 1}
               : (struct sum){0};
}

static struct frame_step step_of(const struct unwind_rule *rule)
{
    const struct frame_step by_pointer = {2 * WORD, -2 * WORD, STEP_FROM_POINTER};
    struct sum end = read_sum(rule->frame_address);
    struct sum saved = read_sum(rule->registers[arch_unwinding.frame_pointer]);
    struct sum address = read_sum(rule->registers[arch_unwinding.program_counter]);
    bool is_from_pointer = end.base == arch_unwinding.frame_pointer;

    if (rule->is_signal_frame || !end.steps || !address.steps || end.offset != (int32_t)end.offset)
        return (struct frame_step){0};
    if (is_from_pointer && rule->frame_address.count == 2 &&
        rule->frame_address.steps[1].atom == DW_OP_deref)
        return (struct frame_step){end.offset, -1, STEP_REALIGNED};
    if (rule->has_frame_pointer || (is_from_pointer && address.base == end.base))
        return by_pointer;
    if (rule->frame_address.count != 1 ||
        !(is_from_pointer || end.base == arch_unwinding.stack_pointer) ||
        address.offset != (address.base == FRAME_END ? 0 : end.offset) - WORD)
        return (struct frame_step){0};
    return (struct frame_step){
        end.offset, saved.base == FRAME_END && saved.offset >= INT16_MIN ? saved.offset : 0,
        is_from_pointer ? STEP_FROM_POINTER : STEP_FROM_STACK};
}

void step_finder_answer(struct step_finder *finder, struct step_request *request)
{
    struct numbered_binary *binary = binaries_get(finder->binaries, request->binary);
    struct unwind_rules *rules = map_get(&finder->rules, request->binary);
    const struct unwind_rule *rule;

    finder->asked_ns = clock_ns(CLOCK_MONOTONIC);
    request->step = (struct frame_step){0};
    /* As for samples, stacks there follow frame pointers alone. */
    if (!arch_unwinding.perf_registers) {
        request->step = (struct frame_step){2 * WORD, -2 * WORD, STEP_FROM_POINTER};
        return;
    }
    if (!rules && binary && numbered_symbols(binary) &&
        (rules = unwind_rules_create(binary->symbols)))
        map_put(&finder->rules, request->binary, rules);
    rule = rules ? unwind_rule_for(rules, binary->module.base + request->offset - 1, true) : NULL;
    if (rule)
        request->step = step_of(rule);
}

static void destroy(void *rules)
{
    unwind_rules_destroy(rules);
}

void step_finder_deinit(struct step_finder *finder)
{
    map_clear(&finder->rules, destroy);
}
