/*
 * Runs the start of a function on paper, keeping for each byte of the registers and the frame
 * where it came from. It knows plain moves; anything else makes its destination unknown.
 *
 * gcc calls mcount with the arguments untouched. For clang that is a call like any other: it puts
 * them away first, and may then use their registers.
 */
#include "arch/x86_64/tool/operands.h"

enum {
    REGISTERS = XMM15 + 1,
    WIDEST = 16,
    WORD = 8,
    LONGEST_PROLOGUE = 8192,
    LARGEST_FRAME = 1 << 29,
    /* Addresses in a realigned frame are counted from here, as their real offset is not known. */
    REALIGNED = -(1 << 30),
    KEPT_BY_CALLS = 1 << RBX | 1 << RBP | 1 << RSP | 0xf << (R15 - 3),
};

struct register_state {
    struct origin bytes[WIDEST];
    bool is_address; /* it points into the stack: at `address` from the canonical frame address */
    int64_t address;
};

struct store {
    int64_t address;
    struct origin origin;
};

struct prologue {
    const struct code *code;
    uint64_t start;
    uint64_t frame_made; /* the stack pointer last moved just before here */
    struct register_state registers[REGISTERS];
    ARRAY(struct store) stores; /* of one byte each, in order */
    bool has_branched;          /* so an instruction may have been skipped or repeated */
    bool is_lost;
};

static struct origin load(const struct prologue *prologue, int64_t address)
{
    for (size_t i = prologue->stores.count; i-- > 0;)
        if (prologue->stores.items[i].address == address)
            return prologue->stores.items[i].origin;
    return address >= 0 ? (struct origin){ORIGIN_STACK, 0, address} : (struct origin){0};
}

static bool stack_address(const struct prologue *prologue, const cs_x86_op *operand,
                          int64_t *address)
{
    int base = operand->type == X86_OP_MEM ? dwarf_register(operand->mem.base) : NO_REGISTER;

    if (base == NO_REGISTER || operand->mem.index || operand->mem.segment ||
        !prologue->registers[base].is_address || llabs(operand->mem.disp) > LARGEST_FRAME)
        return false;
    *address = prologue->registers[base].address + operand->mem.disp;
    return true;
}

static bool is_high_byte(const cs_x86_op *operand)
{
    return operand->reg == X86_REG_AH || operand->reg == X86_REG_BH || operand->reg == X86_REG_CH ||
           operand->reg == X86_REG_DH;
}

static struct register_state read_operand(const struct prologue *prologue, const cs_x86_op *operand,
                                          unsigned size)
{
    struct register_state value = {0};
    int number = operand_register(operand);
    int64_t address;

    if (number != NO_REGISTER && !is_high_byte(operand)) {
        value = prologue->registers[number];
        value.is_address &= size == WORD;
    } else if (stack_address(prologue, operand, &address)) {
        for (int i = 0; i < WIDEST; i++)
            value.bytes[i] = load(prologue, address + i);
    }
    for (unsigned i = prologue->has_branched ? 0 : size; i < WIDEST; i++)
        value.bytes[i] = (struct origin){0};
    return value;
}

static void store(struct prologue *prologue, int64_t address, unsigned size,
                  const struct register_state *value)
{
    for (unsigned i = 0; i < size; i++)
        array_add(&prologue->stores,
                  {address + i, i < WIDEST ? value->bytes[i] : (struct origin){0}});
}

static void write_operand(struct prologue *prologue, const cs_x86_op *operand,
                          struct register_state value)
{
    int number = operand_register(operand);
    int64_t address;

    if (number != NO_REGISTER)
        prologue->registers[number] = is_high_byte(operand) ? (struct register_state){0} : value;
    else if (stack_address(prologue, operand, &address))
        store(prologue, address, operand->size, &value);
}

/* How many low bytes the instruction copies from its second operand to its first; or 0. */
static unsigned copied_size(const struct code_reader *reader)
{
    static const struct {
        const char *name;
        unsigned size;
    } moves[] = {
        {"mov", WORD},      {"movzx", WORD},    {"movsx", WORD},    {"movsxd", WORD},
        {"movd", 4},        {"movq", WORD},     {"movss", 4},       {"movsd", WORD},
        {"movlps", WORD},   {"movlpd", WORD},   {"movaps", WIDEST}, {"movapd", WIDEST},
        {"movups", WIDEST}, {"movupd", WIDEST}, {"movdqa", WIDEST}, {"movdqu", WIDEST},
    };
    const char *name = reader->instruction->mnemonic + (*reader->instruction->mnemonic == 'v');

    for (size_t i = 0; reader->operand_count == 2 && i < COUNT_OF(moves); i++)
        if (strcmp(name, moves[i].name) == 0)
            return MIN(moves[i].size, MIN(reader->operands[0].size, reader->operands[1].size));
    return 0;
}

/* Follows arithmetic on the addresses of the frame. */
static bool step_address(struct prologue *prologue, const struct code_reader *reader)
{
    const cs_x86_op *operands = reader->operands;
    int number = reader->operand_count == 2 ? operand_register(operands) : NO_REGISTER;
    unsigned id = reader->instruction->id;
    bool is_adjusted;
    int64_t address;

    if (number == NO_REGISTER || operands[0].size != WORD || prologue->has_branched)
        return false;
    address = prologue->registers[number].address;
    is_adjusted = prologue->registers[number].is_address && operands[1].type == X86_OP_IMM;
    if (is_adjusted && (id == X86_INS_SUB || id == X86_INS_ADD))
        address += id == X86_INS_ADD ? operands[1].imm : -operands[1].imm;
    else if (is_adjusted && id == X86_INS_AND && address > -LARGEST_FRAME)
        address = REALIGNED;
    else if (id != X86_INS_LEA || !stack_address(prologue, &operands[1], &address))
        return false;
    prologue->registers[number] = (struct register_state){.is_address = true, .address = address};
    return true;
}

static void forget_registers(struct prologue *prologue, uint64_t bits)
{
    for (int number = 0; number < REGISTERS; number++)
        if (bits >> number & 1)
            prologue->registers[number] = (struct register_state){0};
}

static void step(struct prologue *prologue, const struct code_reader *reader)
{
    struct register_state *stack = &prologue->registers[RSP], value;
    unsigned id = reader->instruction->id, size = copied_size(reader);

    if (size) {
        write_operand(prologue, reader->operands,
                      read_operand(prologue, &reader->operands[1], size));
    } else if (id == X86_INS_PUSH) {
        value = read_operand(prologue, reader->operands, WORD);
        if (stack->is_address)
            store(prologue, stack->address -= WORD, WORD, &value);
    } else if (id == X86_INS_CALL) {
        /* Whatever else a call may change, the compiler does not use afterwards. */
        forget_registers(prologue, 1 << RAX);
    } else if (code_reader_in_group(reader, CS_GRP_JUMP)) {
        prologue->has_branched = true;
        stack->is_address = false;
    } else if (!step_address(prologue, reader)) {
        forget_registers(prologue, code_reader_written(reader));
        if (reader->operand_count && reader->operands->type == X86_OP_MEM && id != X86_INS_CMP &&
            id != X86_INS_TEST && id != X86_INS_NOP && id != X86_INS_FLD)
            write_operand(prologue, reader->operands, (struct register_state){0});
    }
}

/* Before the body, this is how a bool is made ready for its place in the frame. */
static bool cleans_bool(const struct code_reader *reader)
{
    return reader->instruction->id == X86_INS_AND && reader->operands[0].size == 1 &&
           reader->operands[1].type == X86_OP_IMM && reader->operands[1].imm == 1;
}

/* With `before_hook`, stops short of the last instruction. */
static struct prologue *run(const struct code *code, uint64_t start, uint64_t end, bool before_hook)
{
    struct prologue *prologue = allocate(1, sizeof *prologue);
    CODE_READER(reader, code);
    uint64_t address = start;

    *prologue = (struct prologue){.code = code, .start = start, .frame_made = start};
    for (int number = 0; number < REGISTERS; number++)
        for (unsigned i = 0; i < arch_register_size(number); i++)
            prologue->registers[number].bytes[i] = (struct origin){ORIGIN_REGISTER, number, i};
    prologue->registers[RSP] = (struct register_state){.is_address = true, .address = -WORD};
    while (address < end && address - start < LONGEST_PROLOGUE &&
           code_reader_next(&reader, &address) && !(before_hook && address == end)) {
        int64_t stack = prologue->registers[RSP].address;

        /* No compiler's arguments are safe from a call that comes before the hook's. */
        if (before_hook && reader.instruction->id == X86_INS_CALL)
            forget_registers(prologue, ~(uint64_t)KEPT_BY_CALLS);
        if (before_hook || !cleans_bool(&reader))
            step(prologue, &reader);
        if (stack != prologue->registers[RSP].address)
            prologue->frame_made = address;
    }
    prologue->is_lost = address != end;
    return prologue;
}

static bool makes_frame(const struct code *code, uint64_t start, uint64_t size)
{
    CODE_READER(reader, code);
    uint64_t address = start;
    bool found = false;

    while (!found && address < start + size)
        found = !code_reader_next(&reader, &address) || reader.instruction->id == X86_INS_PUSH ||
                (reader.operand_count && operand_register(reader.operands) == RSP);
    return found;
}

struct prologue *prologue_to_body(const struct code *code, uint64_t start, uint64_t size,
                                  uint64_t body)
{
    struct prologue *prologue = run(code, start, body, false);
    struct register_state *stack = &prologue->registers[RSP];

    /* clang counts from the finished frame even where it makes that later, on some paths only. */
    if (stack->is_address && stack->address == -WORD && makes_frame(code, start, size))
        stack->is_address = false;
    return prologue;
}

struct prologue *prologue_to_hook(const struct code *code, uint64_t start, uint64_t hook_return)
{
    return run(code, start, hook_return, true);
}

void prologue_destroy(struct prologue *prologue)
{
    if (prologue)
        array_free(&prologue->stores);
    free(prologue);
}

struct origin prologue_source_of(const struct prologue *prologue, struct origin now)
{
    const struct register_state *base = &prologue->registers[MIN(now.base, REGISTERS - 1)];

    if (prologue->is_lost || now.base >= REGISTERS)
        return (struct origin){0};
    if (now.kind == ORIGIN_REGISTER)
        return now.offset < WIDEST ? base->bytes[now.offset] : (struct origin){0};
    if (now.kind == ORIGIN_MEMORY)
        return base->is_address ? load(prologue, base->address + now.offset) : (struct origin){0};
    return now.kind == ORIGIN_STACK ? load(prologue, now.offset) : now;
}

struct origin prologue_location_of(const struct prologue *prologue, struct origin start)
{
    if ((start.kind != ORIGIN_REGISTER && start.kind != ORIGIN_STACK) ||
        same_origin(prologue_source_of(prologue, start), start))
        return start;
    if (prologue->is_lost)
        return (struct origin){0};
    array_for_each(stored, &prologue->stores)
        if (same_origin(stored->origin, start) && stored->address > -LARGEST_FRAME &&
            same_origin(load(prologue, stored->address), start))
            return (struct origin){ORIGIN_STACK, 0, stored->address};
    for (int number = 0; number < REGISTERS; number++)
        for (int i = 0; i < WIDEST; i++)
            if (same_origin(prologue->registers[number].bytes[i], start))
                return (struct origin){ORIGIN_REGISTER, number, i};
    return (struct origin){0};
}

bool prologue_is_followed_by_use(const struct prologue *prologue, uint64_t end, int32_t offset,
                                 int64_t size)
{
    struct prologue frame = *prologue;
    uint64_t address = prologue->start;
    CODE_READER(reader, prologue->code);
    bool found = false;
    int64_t named;

    while (!found && !prologue->is_lost && address < end && code_reader_next(&reader, &address)) {
        bool in_body = address > prologue->frame_made;

        /* The stack pointer counts only while it stands where the prologue left it. */
        for (int i = 0; i < reader.operand_count; i++)
            found |= stack_address(&frame, &reader.operands[i], &named) && named >= offset &&
                     named < offset + size &&
                     dwarf_register(reader.operands[i].mem.base) ==
                         (frame.registers[RBP].is_address ? RBP : RSP) &&
                     (in_body || frame.registers[RBP].is_address);
        if (in_body && reader.instruction->id != X86_INS_CALL &&
            (reader.instruction->id == X86_INS_PUSH || code_reader_written(&reader) >> RSP & 1))
            frame.registers[RSP].is_address = false;
    }
    return found;
}
