#include "arch/contract/tool/values.h"

#include "arch/aarch64/tool/effects.h"

/* For an operand in which 31 stands for zero. */
static int named(unsigned number)
{
    return number < STACK_POINTER ? (int)number : NO_OPERAND;
}

static void add_transfer(struct flow_code *flow, struct flow_step step, uint32_t op,
                         struct transfer transfer)
{
    int base = (int)rn_of(op);
    /* Of a pair, the one that replaces the base comes last. */
    unsigned first = transfer.count == 2 && transfer.registers[0] == rn_of(op);

    step.size = transfer.size;
    for (unsigned i = 0; i < transfer.count; i++)
        flow_add(flow, flow_at(step, base, transfer.offset + (int64_t)(i ^ first) * transfer.size),
                 transfer.is_load ? STEP_LOAD : STEP_STORE, named(transfer.registers[i ^ first]));
    if (transfer.step)
        flow_add(flow, flow_at(step, base, transfer.step), STEP_ADDRESS, base);
}

static struct flow_step at_sum(struct flow_step step, uint32_t op, bool is_scaled)
{
    step = flow_at(step, (int)rn_of(op), 0);
    step.index = (int8_t)named(rm_of(op));
    step.is_scaled = is_scaled;
    return step;
}

static void add_instruction(struct flow_code *flow, struct flow_step step, uint32_t op)
{
    struct transfer transfer = decode_transfer(op);
    int to = named(rd_of(op));
    int64_t added;

    step.offset = (int64_t)branch_target(op, step.address);
    if (is_call(op)) {
        flow_add(flow, step, STEP_CALL, NO_OPERAND);
    } else if (is_b(op) || (is_register_branch(op) && !is_return(op))) {
        flow_add(flow, step, STEP_JUMP, NO_OPERAND);
    } else if (ends_run(op) || step.offset) {
        flow_add(flow, step, step.offset ? STEP_BRANCH : STEP_END, NO_OPERAND);
    } else if (transfer.count) {
        add_transfer(flow, step, op, transfer);
    } else if (adds_constant(op, &added)) {
        flow_add(flow, flow_at(step, (int)rn_of(op), added), STEP_ADDRESS, (int)rd_of(op));
    } else if (is_adr_or_adrp(op)) {
        flow_add(flow, flow_at(step, NO_OPERAND, (int64_t)adr_value(op, step.address)),
                 STEP_ADDRESS, to);
    } else if ((op & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        flow_add(flow, flow_at(step, named(rm_of(op)), 0), STEP_ADDRESS, to);
    } else if ((op & 0xbf000000) == 0x8b000000 && (bits(op, 21, 1) || rn_of(op) != STACK_POINTER)) {
        /* add or sub of a register, of which only the extended form can name the stack pointer */
        flow_add(flow, at_sum(step, op, bits(op, 30, 1) || bits(op, 10, 6)), STEP_ADDRESS,
                 bits(op, 21, 1) ? (int)rd_of(op) : to);
    } else if ((op & 0xffe00c00) == 0x9a800000) { /* csel */
        step = at_sum(step, op, false);
        step.base = (int8_t)named(rn_of(op));
        flow_add(flow, step, STEP_CHOOSE, to);
    } else if ((op & 0x3b200c00) == 0x38200800) { /* a load or store, indexed by a register */
        step = at_sum(step, op, bits(op, 12, 1));
        step.size = 1 << bits(op, 30, 2);
        flow_add(flow, step, bits(op, 22, bits(op, 26, 1) ? 1 : 2) ? STEP_LOAD : STEP_STORE,
                 bits(op, 26, 1) ? NO_OPERAND : to);
    } else {
        flow_clobber(flow, step, (uint32_t)effects_of(op).written);
    }
}

void arch_read_flow(const struct code *code, uint64_t start, uint64_t size, struct flow_code *flow)
{
    struct flow_step step = {.address = start, .length = INSTRUCTION_SIZE};
    uint32_t op;

    *flow = (struct flow_code){.stack_pointer = STACK_POINTER};
    for (; step.address < start + size && code_fetch(code, step.address, &op);
         step.address += INSTRUCTION_SIZE)
        add_instruction(flow, step, op);
}
