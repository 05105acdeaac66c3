#include "cmd/record/unwind/unwinder.h"

#include "cmd/record/unwind/expression.h"

/* A traced function that ends by jumping to another leaves a stub that leads to a stub. */
enum { MOST_STUBS_IN_A_ROW = 256 };

struct walk {
    const struct stack_sample *sample;
    struct stack_copy stack;
    struct frame_state frame;
    bool is_in_chain;
    struct cursor chain; /* what is left of it, then */
};

static bool is_known(const struct frame_state *frame, int number)
{
    return frame->known & 1U << number;
}

static bool recover(const struct walk *walk, const struct unwind_rule *rule, int number,
                    uint64_t *value)
{
    const struct frame_state *frame = &walk->frame;
    enum result_kind kind =
        expression_evaluate(rule->registers[number], frame, &walk->stack, value);
    /* Compilers leave a register's rule as it is when an epilogue pops the register. */
    bool is_popped = kind == RESULT_ADDRESS && arch_unwinding.callee_saved & 1U << number &&
                     *value < frame->registers[arch_unwinding.stack_pointer];

    if (is_popped || rule->unchanged & 1U << number) {
        *value = frame->registers[number];
        return is_known(frame, number);
    }
    return kind == RESULT_ADDRESS ? stack_copy_read(&walk->stack, *value, value)
                                  : kind == RESULT_VALUE;
}

static bool step_by_rule(struct walk *walk, const struct unwind_rule *rule)
{
    int stack_pointer = arch_unwinding.stack_pointer;
    struct frame_state *frame = &walk->frame, caller = {0};

    if (!expression_evaluate(rule->frame_address, frame, &walk->stack, &frame->frame_address))
        return false;
    for (int i = 0; i < UNWIND_REGISTERS; i++)
        if (rule->registers[i].count || rule->unchanged & 1U << i)
            caller.known |= (uint32_t)recover(walk, rule, i, &caller.registers[i]) << i;
    if (!rule->registers[stack_pointer].count) {
        caller.registers[stack_pointer] = frame->frame_address;
        caller.known |= 1U << stack_pointer;
    }
    if (!is_known(&caller, arch_unwinding.program_counter) || !is_known(&caller, stack_pointer))
        return false;
    /* Only a signal handler can be on another stack than its caller. */
    if (!rule->is_signal_frame && caller.registers[stack_pointer] < frame->registers[stack_pointer])
        return false;
    *frame = caller;
    return true;
}

/* Repeats the kernel's walk within the copy, to see whether it came by this frame, and when. */
static bool join_chain(struct walk *walk)
{
    const struct frame_state *frame = &walk->frame;
    uint64_t link = walk->sample->registers[arch_unwinding.frame_pointer];
    uint64_t wanted = frame->registers[arch_unwinding.frame_pointer], address;

    if (!is_known(frame, arch_unwinding.frame_pointer) ||
        wanted < frame->registers[arch_unwinding.stack_pointer])
        return false;
    for (walk->chain = walk->sample->chain; link != wanted;)
        if (!walk->chain.left || !stack_copy_read(&walk->stack, link + sizeof link, &address) ||
            address != cursor_word(&walk->chain) || !stack_copy_read(&walk->stack, link, &link))
            return false;
    walk->is_in_chain = true;
    return true;
}

static bool step(struct walk *walk, const struct unwind_rule *rule, struct unwound_frame *caller)
{
    const uint64_t *registers = walk->frame.registers;

    if (!rule->registers[arch_unwinding.program_counter].count)
        return false;
    if (!walk->is_in_chain && step_by_rule(walk, rule))
        *caller = (struct unwound_frame){.address = registers[arch_unwinding.program_counter],
                                         .is_return_address = !rule->is_signal_frame,
                                         .stack_pointer = registers[arch_unwinding.stack_pointer]};
    else if (rule->has_frame_pointer && (walk->is_in_chain || join_chain(walk)) && walk->chain.left)
        *caller =
            (struct unwound_frame){.address = cursor_word(&walk->chain), .is_return_address = true};
    else
        return false;
    return caller->address;
}

static void pass_stubs(struct walk *walk, const struct process_code *code,
                       struct unwound_frame *frame)
{
    for (int i = 0; i < MOST_STUBS_IN_A_ROW; i++) {
        uint64_t caller = code->behind_stub(code->context, frame->address);

        if (!caller)
            return;
        walk->frame.registers[arch_unwinding.program_counter] = frame->address = caller;
        frame->is_return_address = frame->was_stub = true;
    }
}

static const struct unwind_rule *rule_of(const struct process_code *code,
                                         const struct unwound_frame *frame)
{
    uint64_t offset;
    struct unwind_rules *rules =
        code->rules_at(code->context, frame->address - frame->is_return_address, &offset);

    return rules ? unwind_rule_at(rules, offset, frame->is_return_address) : NULL;
}

size_t unwind_stack(const struct stack_sample *sample, const struct process_code *code,
                    struct unwound_frame *frames, size_t most)
{
    struct walk walk = {.sample = sample,
                        .stack = {sample->registers[arch_unwinding.stack_pointer], sample->stack},
                        .frame.known = (1U << UNWIND_REGISTERS) - 1};
    size_t count = 1;

    memcpy(walk.frame.registers, sample->registers, sizeof sample->registers);
    frames[0] = (struct unwound_frame){.address = sample->registers[arch_unwinding.program_counter],
                                       .stack_pointer = walk.stack.address};
    for (struct unwound_frame *frame = frames; count < most; frame++, count++) {
        const struct unwind_rule *rule = rule_of(code, frame);

        /* A sample in a stub itself must not count as its caller's. */
        if (!rule && frame != frames) {
            pass_stubs(&walk, code, frame);
            rule = rule_of(code, frame);
        }
        /* A handler returns to the first instruction of libc's code for that. */
        if (rule && rule->is_signal_frame)
            frame->is_return_address = false;
        if (!rule || !step(&walk, rule, frame + 1))
            break;
    }
    return count;
}
