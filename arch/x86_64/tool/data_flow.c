#include "arch/contract/tool/values.h"

#include "arch/x86_64/tool/operands.h"
#include "utils/base/text.h"

enum { WORD = 8, GENERAL_REGISTERS = (1 << (R15 + 1)) - 1 };

/* A general register that is named whole, and so can hold an address. */
static int whole_register(const cs_x86_op *operand)
{
    int number = operand_register(operand);

    return operand->size == WORD && number <= R15 ? number : NO_OPERAND;
}

static struct flow_step at_operand(struct flow_step step, const cs_x86_op *operand)
{
    step = flow_at(step, dwarf_register(operand->mem.base), operand->mem.disp);
    if (operand->mem.base == X86_REG_RIP)
        step.offset += (int64_t)(step.address + step.length);
    if (dwarf_register(operand->mem.index) <= R15)
        step.index = (int8_t)dwarf_register(operand->mem.index);
    step.is_scaled = operand->mem.scale > 1;
    step.size = operand->size;
    return step;
}

static void add_accesses(struct flow_code *flow, const struct code_reader *reader,
                         struct flow_step step)
{
    static const char *const readers[] = {"cmp",  "test", "push", "call", "jmp",  "mul",
                                          "imul", "div",  "idiv", "fld",  "fild", "fadd",
                                          "fsub", "fmul", "fdiv", "fcom", NULL};
    static const char *const writers[] = {"mov",  "set",   "stos",    "fst",
                                          "fist", "pextr", "extract", NULL};
    const char *name = reader->instruction->mnemonic;
    bool is_repeated = starts_with(name, "rep");

    /* Past a prefix, such as "lock". */
    name = strchr(name, ' ') ? strchr(name, ' ') + 1 : name + (*name == 'v');
    for (int i = 0; i < reader->operand_count && !starts_with(name, "prefetch"); i++) {
        if (reader->operands[i].type != X86_OP_MEM)
            continue;
        step = at_operand(step, &reader->operands[i]);
        if (is_repeated)
            step.size = MOST_VALUE_BYTES;
        if (i || !starts_with_any(name, writers))
            flow_add(flow, step, STEP_LOAD, NO_OPERAND);
        if (!i && !starts_with_any(name, readers))
            flow_add(flow, step, STEP_STORE, NO_OPERAND);
    }
}

/* Position-dependent code loads an address as a constant of 32 bits. */
static bool add_move(struct flow_code *flow, const cs_x86_op *operands, struct flow_step step)
{
    int to = whole_register(&operands[0]), from = whole_register(&operands[1]);

    if (operands[0].type == X86_OP_REG && operands[1].type == X86_OP_IMM)
        flow_add(flow, flow_at(step, NO_OPERAND, operands[1].imm), STEP_ADDRESS,
                 operand_register(operands));
    else if (to != NO_OPERAND && from != NO_OPERAND)
        flow_add(flow, flow_at(step, from, 0), STEP_ADDRESS, to);
    else if (to != NO_OPERAND && operands[1].type == X86_OP_MEM)
        flow_add(flow, at_operand(step, &operands[1]), STEP_LOAD, to);
    else if (from != NO_OPERAND && operands[0].type == X86_OP_MEM)
        flow_add(flow, at_operand(step, operands), STEP_STORE, from);
    else
        return false;
    return true;
}

/* False unless it makes a whole register of registers and constants. */
static bool add_arithmetic(struct flow_code *flow, const struct code_reader *reader,
                           struct flow_step step)
{
    const cs_x86_op *source = &reader->operands[1];
    int to = reader->operand_count ? whole_register(reader->operands) : NO_OPERAND;
    unsigned id = reader->instruction->id;
    bool is_sum = id == X86_INS_ADD || id == X86_INS_SUB;
    bool is_choice = starts_with(reader->instruction->mnemonic, "cmov");

    if (to == NO_OPERAND)
        return false;
    if (id == X86_INS_LEA) {
        step = at_operand(step, source);
    } else if (id == X86_INS_INC || id == X86_INS_DEC) {
        step = flow_at(step, to, id == X86_INS_INC ? 1 : -1);
    } else if (is_sum && source->type == X86_OP_IMM) {
        step = flow_at(step, to, id == X86_INS_ADD ? source->imm : -source->imm);
    } else if ((is_sum || is_choice) && whole_register(source) != NO_OPERAND) {
        step = flow_at(step, to, 0);
        step.index = (int8_t)whole_register(source);
        step.is_scaled = id == X86_INS_SUB;
    } else {
        return false;
    }
    flow_add(flow, step, is_choice ? STEP_CHOOSE : STEP_ADDRESS, to);
    return true;
}

static void add_stack_step(struct flow_code *flow, const struct code_reader *reader,
                           struct flow_step step)
{
    bool is_push = reader->instruction->id == X86_INS_PUSH;

    if (is_push)
        add_accesses(flow, reader, step);
    step.size = WORD;
    flow_add(flow, flow_at(step, RSP, is_push ? -WORD : 0), is_push ? STEP_STORE : STEP_LOAD,
             whole_register(reader->operands));
    flow_add(flow, flow_at(step, RSP, is_push ? -WORD : WORD), STEP_ADDRESS, RSP);
}

static void add_instruction(struct flow_code *flow, const struct code_reader *reader)
{
    const cs_x86_op *operands = reader->operands;
    unsigned id = reader->instruction->id;
    struct flow_step step = {.address = reader->instruction->address,
                             .length = reader->instruction->size};

    if (id == X86_INS_RET || id == X86_INS_UD2 || id == X86_INS_INT3) {
        flow_add(flow, step, STEP_END, NO_OPERAND);
    } else if (id == X86_INS_CALL || code_reader_in_group(reader, CS_GRP_JUMP)) {
        add_accesses(flow, reader, step);
        step.offset = operands->type == X86_OP_IMM ? operands->imm : 0;
        flow_add(flow, step,
                 id == X86_INS_CALL  ? STEP_CALL
                 : id == X86_INS_JMP ? STEP_JUMP
                                     : STEP_BRANCH,
                 NO_OPERAND);
    } else if (id == X86_INS_PUSH || id == X86_INS_POP) {
        add_stack_step(flow, reader, step);
    } else if (id == X86_INS_LEAVE) {
        flow_add(flow, flow_at(step, RBP, WORD), STEP_ADDRESS, RSP);
    } else if (id != X86_INS_NOP &&
               !((id == X86_INS_MOV || id == X86_INS_MOVABS) && add_move(flow, operands, step)) &&
               !add_arithmetic(flow, reader, step)) {
        if (id != X86_INS_LEA)
            add_accesses(flow, reader, step);
        flow_clobber(flow, step, code_reader_written(reader) & GENERAL_REGISTERS);
    }
}

void arch_read_flow(const struct code *code, uint64_t start, uint64_t size, struct flow_code *flow)
{
    CODE_READER(reader, code);

    *flow = (struct flow_code){.stack_pointer = RSP, .result = RAX, .entry_offset = -WORD};
    for (uint64_t address = start; address < start + size && code_reader_next(&reader, &address);)
        add_instruction(flow, &reader);
}
