#include "arch/x86_64/tool/operands.h"

void code_reader_init(struct code_reader *reader, const struct code *code)
{
    *reader = (struct code_reader){.code = code};
    cs_open(CS_ARCH_X86, CS_MODE_64, &reader->capstone);
    cs_option(reader->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    reader->instruction = allocated(cs_malloc(reader->capstone));
    reader->operands = reader->instruction->detail->x86.operands;
}

void code_reader_deinit(struct code_reader *reader)
{
    cs_free(reader->instruction, 1);
    cs_close(&reader->capstone);
}

bool code_reader_next(struct code_reader *reader, uint64_t *address)
{
    uint64_t offset = *address - reader->code->start;
    const uint8_t *bytes;
    size_t left;

    if (offset >= reader->code->size)
        return false;
    bytes = reader->code->bytes + offset;
    left = reader->code->size - offset;
    if (!cs_disasm_iter(reader->capstone, &bytes, &left, address, reader->instruction))
        return false;
    reader->operand_count = reader->instruction->detail->x86.op_count;
    return true;
}

bool code_reader_in_group(const struct code_reader *reader, int group)
{
    return cs_insn_group(reader->capstone, reader->instruction, group);
}

int dwarf_register(unsigned capstone_register)
{
    static const uint16_t parts[][5] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    };
    static const struct {
        uint16_t first, count, number;
    } runs[] = {
        {X86_REG_R8, 8, DWARF_R8},      {X86_REG_R8D, 8, DWARF_R8},
        {X86_REG_R8W, 8, DWARF_R8},     {X86_REG_R8B, 8, DWARF_R8},
        {X86_REG_XMM0, 16, DWARF_XMM0}, {X86_REG_YMM0, 16, DWARF_XMM0},
        {X86_REG_ZMM0, 16, DWARF_XMM0},
    };

    for (size_t i = 0; i < COUNT_OF(runs); i++)
        if (capstone_register - runs[i].first < runs[i].count)
            return runs[i].number + capstone_register - runs[i].first;
    for (size_t number = 0; capstone_register && number < COUNT_OF(parts); number++)
        for (size_t part = 0; part < COUNT_OF(*parts); part++)
            if (parts[number][part] == capstone_register)
                return number;
    return NO_REGISTER;
}

int operand_register(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? dwarf_register(operand->reg) : NO_REGISTER;
}

static uint64_t register_bit(int number)
{
    return number == NO_REGISTER ? 0 : UINT64_C(1) << number;
}

uint64_t code_reader_written(const struct code_reader *reader)
{
    unsigned id = reader->instruction->id;
    uint8_t read_count, written_count = 0;
    cs_regs read, written;
    uint64_t bits = 0;

    /* These change only flags, the stack, or halves of registers that carry no argument. */
    if (id == X86_INS_CMP || id == X86_INS_TEST || id == X86_INS_PUSH || id == X86_INS_NOP ||
        id == X86_INS_VZEROUPPER)
        return 0;
    cs_regs_access(reader->capstone, reader->instruction, read, &read_count, written,
                   &written_count);
    for (int i = 0; i < written_count; i++)
        bits |= register_bit(dwarf_register(written[i]));
    /* capstone's tables miss some destinations. */
    return bits | (reader->operand_count ? register_bit(operand_register(reader->operands)) : 0);
}
