/*
 * Evidence that a register holds a value: an optimiser that drops an argument or a result leaves
 * no code that reads it. What is not plainly a read does not count as one.
 */
#include "arch/x86_64/tool/operands.h"
#include "utils/base/text.h"

enum { MOST_INSTRUCTIONS = 256, MOST_PATHS = 32 };

/* Many vector instructions name a register only to fill the lanes that nobody wants. */
static bool reads_vector(const struct code_reader *reader, int number)
{
    static const char *const unary[] = {"mov", "cvt", "sqrt", "pshuf", NULL};
    static const char *const binary[] = {"add", "sub", "mul",   "div",  "min",
                                         "max", "cmp", "ucomi", "comi", NULL};
    const char *name = reader->instruction->mnemonic + (*reader->instruction->mnemonic == 'v');
    int count = reader->operand_count;

    if (count < 2)
        return false;
    if (operand_register(&reader->operands[count - 1]) == number)
        return starts_with_any(name, unary) || starts_with_any(name, binary);
    return operand_register(&reader->operands[count - 2]) == number &&
           starts_with_any(name, binary);
}

static bool reads_general(const struct code_reader *reader, int number)
{
    static const char *const updates[] = {
        "add", "sub", "and", "or", "xor",  "cmp", "test", "sh",  "sar",  "neg",   "not",
        "inc", "dec", "bt",  "ro", "call", "jmp", "mul",  "div", "idiv", "bswap", NULL};
    const cs_x86_op *operands = reader->operands;
    unsigned id = reader->instruction->id;
    bool is_first = reader->operand_count && operand_register(operands) == number;

    if (id == X86_INS_NOP)
        return false;
    for (int i = 0; i < reader->operand_count; i++) {
        if (operands[i].type == X86_OP_MEM && (dwarf_register(operands[i].mem.base) == number ||
                                               dwarf_register(operands[i].mem.index) == number))
            return true;
        if (i && operand_register(&operands[i]) == number)
            return !is_first || (id != X86_INS_XOR && id != X86_INS_SUB && id != X86_INS_SBB);
    }
    if (id == X86_INS_CDQE || id == X86_INS_CWDE || id == X86_INS_CDQ || id == X86_INS_CQO)
        return number == RAX;
    if (!is_first)
        return false;
    /* These are short ways to load 0 and -1, and to align the stack. */
    if ((id == X86_INS_AND || id == X86_INS_OR) && operands[1].type == X86_OP_IMM)
        return (int32_t)operands[1].imm != (id == X86_INS_AND ? 0 : -1);
    if (id == X86_INS_PUSH)
        return number != RAX;
    return starts_with_any(reader->instruction->mnemonic, updates) ||
           (id == X86_INS_IMUL && reader->operand_count < 3);
}

/* The x87 stack is empty across calls, so code that takes from it without loading has a result. */
static enum register_use x87_use(struct code_reader *reader, uint64_t address)
{
    for (int left = MOST_INSTRUCTIONS; left && code_reader_next(reader, &address); left--) {
        const char *name = reader->instruction->mnemonic;

        if (*name == 'f')
            return starts_with(name, "fld") || starts_with(name, "fild") ? REGISTER_UNUSED
                                                                         : REGISTER_READ;
        if (code_reader_in_group(reader, CS_GRP_RET))
            return REGISTER_RETURNED;
        if (code_reader_in_group(reader, CS_GRP_JUMP) || code_reader_in_group(reader, CS_GRP_CALL))
            break;
    }
    return REGISTER_UNUSED;
}

struct search {
    struct code_reader reader;
    int number;
    int instructions_left;
    uint64_t paths[MOST_PATHS];
    size_t path_count;
};

static void add_path(struct search *search, uint64_t address)
{
    for (size_t i = 0; i < search->path_count; i++)
        if (search->paths[i] == address)
            return;
    if (search->path_count < MOST_PATHS)
        search->paths[search->path_count++] = address;
}

static enum register_use follow_path(struct search *search, uint64_t address)
{
    struct code_reader *reader = &search->reader;

    while (search->instructions_left-- > 0 && code_reader_next(reader, &address)) {
        unsigned id = reader->instruction->id;

        if ((search->number < XMM0 ? reads_general : reads_vector)(reader, search->number))
            return REGISTER_READ;
        if (id == X86_INS_RET)
            return REGISTER_RETURNED;
        if (code_reader_in_group(reader, CS_GRP_JUMP) && reader->operands->type == X86_OP_IMM)
            add_path(search, reader->operands->imm);
        if (id == X86_INS_JMP || id == X86_INS_CALL || id == X86_INS_UD2 || id == X86_INS_INT3 ||
            code_reader_written(reader) >> search->number & 1)
            break;
    }
    return REGISTER_UNUSED;
}

enum register_use arch_register_use(const struct code *code, uint64_t address, unsigned number)
{
    struct search search = {code_reader_open(code), number, .instructions_left = MOST_INSTRUCTIONS};
    enum register_use use = REGISTER_UNUSED;

    if (number >= ST0)
        use = x87_use(&search.reader, address);
    else
        add_path(&search, address);
    for (size_t i = 0; i < search.path_count && use != REGISTER_READ; i++) {
        enum register_use found = follow_path(&search, search.paths[i]);

        use = MAX(use, found);
    }
    code_reader_deinit(&search.reader);
    return use;
}

uint64_t arch_skip_entry_hook(const struct code *code, uint64_t start)
{
    CODE_READER(reader, code);
    unsigned id = X86_INS_NOP;

    for (uint64_t next = start; id != X86_INS_CALL && code_reader_next(&reader, &next);
         start = next) {
        id = reader.instruction->id;
        if (id != X86_INS_ENDBR64 && id != X86_INS_NOP && id != X86_INS_CALL)
            break;
    }
    return start;
}

bool arch_writes_register(const struct code *code, uint64_t start, uint64_t size, unsigned number)
{
    bool found = number >= ST0;
    CODE_READER(reader, code);
    uint64_t address = start;

    while (!found && address < start + size && code_reader_next(&reader, &address))
        found = code_reader_written(&reader) >> number & 1;
    return found;
}

static bool is_wide_prefix(uint8_t byte)
{
    return (byte & 0xfa) == 0x48;
}

/* Whether a lea from here to `end` takes the address of its own code, or of some just before. */
static bool finds_own_address(const uint8_t *at, const uint8_t *end)
{
    enum { LEA = 0x8d, FROM_RIP = 0x05, LEA_SIZE = 7, FARTHEST = 128 };
    int32_t distance;

    for (; at + LEA_SIZE <= end; at++) {
        memcpy(&distance, at + 3, sizeof distance);
        if (is_wide_prefix(*at) && at[1] == LEA && (at[2] & 0xc7) == FROM_RIP &&
            distance <= -LEA_SIZE && distance >= -FARTHEST)
            return true;
    }
    return false;
}

/* That model has movabs load a function's address, or the distance from the code to the GOT. */
static bool has_large_model(const struct code *code,
                            bool (*is_function)(void *context, uint64_t address), void *context)
{
    enum { MOVABS = 0xb8, MOVABS_SIZE = 10, NEARBY = 24 };
    const uint8_t *end = code->bytes + code->size;

    for (const uint8_t *at = code->bytes + NEARBY; at + MOVABS_SIZE + NEARBY <= end; at++) {
        uint64_t constant;

        if (!is_wide_prefix(*at) || (at[1] & 0xf8) != MOVABS)
            continue;
        memcpy(&constant, at + 2, sizeof constant);
        if ((constant - code->start < code->size && is_function(context, constant)) ||
            (constant < INT32_MAX && finds_own_address(at - NEARBY, at + MOVABS_SIZE + NEARBY)))
            return true;
    }
    return false;
}

bool arch_find_calls(const struct code *code, bool (*is_function)(void *context, uint64_t address),
                     void *context, direct_calls_t *calls)
{
    enum { CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb, ESCAPE = 0x0f, NEAR_BRANCH = 0x80 };
    const uint8_t *bytes = code->bytes;

    for (size_t at = 1; at + 5 <= MIN(code->size, UINT32_MAX); at++) {
        size_t next = at + 5;
        int32_t distance;

        if (bytes[at] == SHORT_JUMP) {
            next = at + 2;
            distance = bytes[at + 1] - (bytes[at + 1] & 0x80) * 2;
        } else if (bytes[at] == CALL || bytes[at] == JUMP ||
                   (bytes[at - 1] == ESCAPE && (bytes[at] & 0xf0) == NEAR_BRANCH)) {
            memcpy(&distance, &bytes[at + 1], sizeof distance);
        } else {
            continue;
        }
        if (next + distance < code->size && is_function(context, code->start + next + distance))
            array_add(calls, {next + distance, next, bytes[at] != CALL});
    }
    return !has_large_model(code, is_function, context);
}
