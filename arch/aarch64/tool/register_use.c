/* Evidence that a register holds a value: an optimiser that drops one leaves no code to read it. */
#include "arch/aarch64/tool/effects.h"

enum { MOST_INSTRUCTIONS = 256 };

enum register_use arch_register_use(const struct code *code, uint64_t address, unsigned number)
{
    uint64_t pending[MOST_INSTRUCTIONS + 2] = {address}, seen[MOST_INSTRUCTIONS];
    enum register_use use = REGISTER_UNUSED;
    size_t pending_count = 1, seen_count = 0;

    while (pending_count && seen_count < MOST_INSTRUCTIONS) {
        struct effects effects;
        bool is_new = true;
        uint32_t op;

        address = pending[--pending_count];
        for (size_t i = 0; i < seen_count; i++)
            is_new &= seen[i] != address;
        if (!is_new || !code_fetch(code, address, &op))
            continue;
        seen[seen_count++] = address;
        effects = effects_of(op);
        if (effects.read & register_bit(number))
            return REGISTER_READ;
        if (is_return(op))
            use = REGISTER_RETURNED;
        if (!is_bl(op) && branch_target(op, address))
            pending[pending_count++] = branch_target(op, address);
        if (!ends_run(op) && !(effects.written & register_bit(number)))
            pending[pending_count++] = address + INSTRUCTION_SIZE;
    }
    return use;
}

/* No hook is called before the prologue here. */
uint64_t arch_skip_entry_hook(const struct code *code, uint64_t start)
{
    uint32_t op;

    while (code_fetch(code, start, &op) && (op == OP_NOP || op == OP_BTI_C || signing_key(op)))
        start += INSTRUCTION_SIZE;
    return start;
}

bool arch_writes_register(const struct code *code, uint64_t start, uint64_t size, unsigned number)
{
    uint32_t op;

    for (uint64_t at = 0; at < size && code_fetch(code, start + at, &op); at += INSTRUCTION_SIZE)
        if (effects_of(op).written & register_bit(number))
            return true;
    return false;
}

bool arch_find_calls(const struct code *code, bool (*is_function)(void *context, uint64_t address),
                     void *context, direct_calls_t *calls)
{
    uint32_t op;

    for (uint64_t at = 0;
         at < UINT32_MAX - INSTRUCTION_SIZE && code_fetch(code, code->start + at, &op);
         at += INSTRUCTION_SIZE) {
        uint64_t target = branch_target(op, code->start + at);

        if (target && target - code->start < code->size && is_function(context, target))
            array_add(calls, {target - code->start, at + INSTRUCTION_SIZE, !is_bl(op)});
    }
    return true;
}
