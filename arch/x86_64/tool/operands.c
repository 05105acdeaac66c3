#include "arch/x86_64/tool/operands.h"

struct code_reader code_reader_open(const struct code *code)
{
    struct code_reader reader = {.code = code};

    cs_open(CS_ARCH_X86, CS_MODE_64, &reader.capstone);
    cs_option(reader.capstone, CS_OPT_DETAIL, CS_OPT_ON);
    reader.instruction = allocated(cs_malloc(reader.capstone));
    reader.operands = reader.instruction->detail->x86.operands;
    return reader;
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

#define FAMILY(number, a, b, c, d)                                                                 \
    [X86_REG_##a] = (number) + 1, [X86_REG_##b] = (number) + 1, [X86_REG_##c] = (number) + 1,      \
    [X86_REG_##d] = (number) + 1
#define NUMBERED(name) FAMILY(name, name, name##D, name##W, name##B)

/* The whole register that a name is part of, plus one. */
static const int8_t families[X86_REG_ENDING] = {
    FAMILY(RAX, RAX, EAX, AX, AL),
    FAMILY(RDX, RDX, EDX, DX, DL),
    FAMILY(RCX, RCX, ECX, CX, CL),
    FAMILY(RBX, RBX, EBX, BX, BL),
    FAMILY(RSI, RSI, ESI, SI, SIL),
    FAMILY(RDI, RDI, EDI, DI, DIL),
    FAMILY(RBP, RBP, EBP, BP, BPL),
    FAMILY(RSP, RSP, ESP, SP, SPL),
    NUMBERED(R8),
    NUMBERED(R9),
    NUMBERED(R10),
    NUMBERED(R11),
    NUMBERED(R12),
    NUMBERED(R13),
    NUMBERED(R14),
    NUMBERED(R15),
    [X86_REG_AH] = RAX + 1,
    [X86_REG_DH] = RDX + 1,
    [X86_REG_CH] = RCX + 1,
    [X86_REG_BH] = RBX + 1,
};

int dwarf_register(unsigned capstone_register)
{
    static const uint16_t first_vectors[] = {X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0};

    if (capstone_register < X86_REG_ENDING && families[capstone_register])
        return families[capstone_register] - 1;
    for (size_t i = 0; i < COUNT_OF(first_vectors); i++)
        if (capstone_register - first_vectors[i] <= XMM15 - XMM0)
            return XMM0 + capstone_register - first_vectors[i];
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
