/*
 * A function's code, reduced to what it takes to follow addresses through it: a few kinds of step
 * over the general registers, which have their DWARF numbers. An instruction can be several steps.
 */
#ifndef FTR_ARCH_DATA_FLOW_H
#define FTR_ARCH_DATA_FLOW_H

#include "arch/calling.h"

enum { FLOW_REGISTERS = 32, NO_OPERAND = -1 };

enum flow_step_kind {
    STEP_CLOBBER, /* `operand` gets a value that is not followed */
    STEP_ADDRESS, /* `operand` gets the address */
    STEP_CHOOSE,  /* `operand` gets one of `base` and `index` */
    STEP_LOAD,    /* `size` bytes at the address are read, into `operand` if there is one */
    STEP_STORE,   /* or written, likewise */
    /* For these `offset` is the target, or 0 if that is in a register or in memory. */
    STEP_CALL,
    STEP_BRANCH,
    STEP_JUMP,
    STEP_END, /* a return or a trap */
};

/* The address is `base` plus `offset`, plus `index` or a multiple of it. */
struct flow_step {
    uint64_t address; /* of the instruction */
    int64_t offset;
    uint8_t length; /* of the instruction */
    uint8_t kind;
    uint8_t size;
    int8_t operand;
    int8_t base;
    int8_t index;
    bool is_scaled; /* so the index is no address */
};

struct flow_code {
    ARRAY(struct flow_step) steps;
    int8_t stack_pointer;
    int8_t result;
    int8_t entry_offset; /* of the stack pointer, from the canonical frame address */
};

/* Up to the first instruction that cannot be decoded. Padding gives no step. */
void arch_read_flow(const struct code *code, uint64_t start, uint64_t size, struct flow_code *flow);

/* For the architectures. `step` has the instruction's place, and any address. */
static inline void flow_add(struct flow_code *flow, struct flow_step step, enum flow_step_kind kind,
                            int operand)
{
    step.kind = kind;
    step.operand = (int8_t)(operand < FLOW_REGISTERS ? operand : NO_OPERAND);
    array_add(&flow->steps, step);
}

static inline void flow_clobber(struct flow_code *flow, struct flow_step step, uint32_t registers)
{
    for (; registers; registers &= registers - 1)
        flow_add(flow, step, STEP_CLOBBER, __builtin_ctz(registers));
}

static inline struct flow_step flow_at(struct flow_step step, int base, int64_t offset)
{
    step.base = (int8_t)base;
    step.index = NO_OPERAND;
    step.offset = offset;
    return step;
}

#endif
