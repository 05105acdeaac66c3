#include "arch/x86_64/tool/instruction.h"

#include <emmintrin.h>
#include <pthread.h>

#include "arch/contract/tool/decoder.h"
#include "arch/x86_64/tool/new_instruction.h"
#include "arch/x86_64/tool/operands.h"
#include "utils/symbol/program.h"

/* The general register that a name is part of. */
static int family(unsigned name)
{
    int number = dwarf_register(name);

    return number <= R15 ? number : NO_REGISTER;
}

static void mention(struct instruction *instruction, unsigned name)
{
    int number = family(name);

    if (number >= 0)
        instruction->mentions |= 1 << number;
}

struct disassembler *disassembler_create(struct loadable *file, const struct linkage *linkage)
{
    struct disassembler *code = allocate(1, sizeof *code);
    imports_t imports = {0};

    *code = (struct disassembler){.file = file, .linkage = linkage};
    arch_find_imports(linkage, &imports);
    array_for_each(import, &imports)
        if (is_entry_hook(import->symbol.name))
            array_add(&code->hooks, *import);
    array_free(&imports);
    return code;
}

void disassembler_destroy(struct disassembler *code)
{
    if (!code)
        return;
    if (code->decoded) {
        cs_free(code->decoded, 1);
        cs_close(&code->capstone);
    }
    array_free(&code->hooks);
    forms_destroy(code->forms);
    free(code);
}

/* Capstone 4 misplaces some displacements, so look for it: only an immediate can come after. */
void read_relative_operand(struct instruction *instruction, int64_t displacement)
{
    const uint8_t mode_and_base = 0xc7, rip_relative = 0x05;
    static const int immediate_sizes[] = {0, 1, 2, 4};
    int found = 0;

    instruction->operand = end_of(instruction) + displacement;
    for (size_t i = 0; i < COUNT_OF(immediate_sizes); i++) {
        int at = instruction->size - 4 - immediate_sizes[i];

        if (at >= 2 && (instruction->bytes[at - 1] & mode_and_base) == rip_relative &&
            displacement_at(instruction->bytes + at) == displacement) {
            instruction->operand_at = at;
            found++;
        }
    }
    instruction->is_fixed |= found != 1;
}

static void read_memory_operand(struct instruction *instruction, const x86_op_mem *memory)
{
    mention(instruction, memory->base);
    mention(instruction, memory->index);
    if (memory->base == X86_REG_RIP) {
        read_relative_operand(instruction, memory->disp);
    } else if (memory->base == X86_REG_EIP) {
        instruction->is_fixed = true;
    } else if (memory->base == X86_REG_INVALID) {
        instruction->constant = memory->disp;
    } else if (memory->index == X86_REG_INVALID) {
        instruction->base = family(memory->base);
        instruction->offset = memory->disp;
    }
}

static bool replaces_first_operand(const cs_insn *decoded)
{
    const cs_x86_op *operands = decoded->detail->x86.operands;

    if (operands[0].type != X86_OP_REG || operands[0].size < 4)
        return false;
    switch (decoded->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
    case X86_INS_LEA:
    case X86_INS_POP:
        return true;
    case X86_INS_XOR:
        return operands[1].type == X86_OP_REG && operands[1].reg == operands[0].reg;
    default:
        return false;
    }
}

static void read_operands(struct instruction *instruction, const cs_insn *decoded)
{
    const cs_detail *detail = decoded->detail;
    int first = 0;

    if (detail->x86.op_count && replaces_first_operand(decoded)) {
        instruction->replaces = family(detail->x86.operands[0].reg);
        first = decoded->id == X86_INS_XOR ? 2 : 1;
    }
    for (int i = first; i < detail->x86.op_count; i++) {
        const cs_x86_op *operand = &detail->x86.operands[i];

        if (operand->type == X86_OP_REG) {
            mention(instruction, operand->reg);
        } else if (operand->type == X86_OP_IMM) {
            instruction->constant = operand->imm;
        } else if (operand->type == X86_OP_MEM) {
            read_memory_operand(instruction, &operand->mem);
            instruction->copies_word =
                operand->size == 8 && (decoded->id == X86_INS_MOV || decoded->id == X86_INS_PUSH);
        }
    }
    for (int i = 0; i < detail->regs_read_count; i++)
        mention(instruction, detail->regs_read[i]);
    for (int i = 0; i < detail->regs_write_count; i++)
        mention(instruction, detail->regs_write[i]);
}

static void read_transfer(struct instruction *instruction, const cs_x86 *x86, enum flow direct,
                          enum flow indirect)
{
    const uint8_t operand_size_prefix = 0x66;

    if (x86->operands[0].type == X86_OP_IMM) {
        instruction->flow = direct;
        instruction->target = instruction->constant;
        instruction->constant = 0;
        /* Processors disagree about a 16-bit one. */
        instruction->is_fixed |= x86->prefix[2] == operand_size_prefix && !x86->rex;
        return;
    }
    instruction->flow = indirect;
    instruction->modrm_at = (const uint8_t *)memchr(instruction->bytes, 0xff, instruction->size) +
                            1 - instruction->bytes;
    if (x86->operands[0].type == X86_OP_REG)
        instruction->through = family(x86->operands[0].reg);
}

static void read_branch(struct instruction *instruction, const cs_x86 *x86)
{
    read_transfer(instruction, x86, FLOW_BRANCH, FLOW_BRANCH);
    if ((x86->opcode[0] & 0xf0) == 0x70)
        instruction->condition = x86->opcode[0] & 0xf;
    else if (x86->opcode[0] == 0x0f && (x86->opcode[1] & 0xf0) == 0x80)
        instruction->condition = x86->opcode[1] & 0xf;
    else
        instruction->is_fixed = true; /* loop, jrcxz and xbegin have no long form */
}

static void read_flow(struct instruction *instruction, const struct disassembler *code)
{
    const cs_x86 *x86 = &code->decoded->detail->x86;

    switch (code->decoded->id) {
    case X86_INS_JMP:
        read_transfer(instruction, x86, FLOW_JUMP, FLOW_INDIRECT_JUMP);
        break;
    case X86_INS_CALL:
        read_transfer(instruction, x86, FLOW_CALL, FLOW_INDIRECT_CALL);
        break;
    case X86_INS_RET:
        instruction->flow = FLOW_RETURN;
        break;
    case X86_INS_UD2:
    case X86_INS_HLT:
        instruction->flow = FLOW_TRAP;
        break;
    case X86_INS_LJMP:
    case X86_INS_LCALL:
    case X86_INS_SYSCALL: /* the kernel, and handlers that cancel it, go by where it is */
        instruction->is_fixed = true;
        break;
    case X86_INS_LOOP:
    case X86_INS_LOOPE:
    case X86_INS_LOOPNE:
    case X86_INS_XBEGIN:
        read_branch(instruction, x86);
        break;
    default:
        if (cs_insn_group(code->capstone, code->decoded, CS_GRP_JUMP) &&
            x86->operands[0].type == X86_OP_IMM)
            read_branch(instruction, x86);
    }
}

/* Capstone 4 fills some of its global tables at their first use, without a lock. */
static bool open_capstone(struct disassembler *code)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const uint8_t has_implied_register[] = {0x04, 0x01}; /* add $1, %al */
    const uint8_t *bytes = has_implied_register;

    pthread_mutex_lock(&lock);
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &code->capstone) == CS_ERR_OK) {
        cs_option(code->capstone, CS_OPT_DETAIL, CS_OPT_ON);
        code->decoded = allocated(cs_malloc(code->capstone));
        cs_disasm_iter(code->capstone, &bytes, &(size_t){sizeof has_implied_register},
                       &(uint64_t){0}, code->decoded);
    }
    pthread_mutex_unlock(&lock);
    return code->decoded;
}

bool decode_with_capstone(struct disassembler *code, struct cursor bytes, uint64_t address,
                          struct instruction *instruction)
{
    unsigned id;

    if (!code->decoded && !open_capstone(code))
        return false;
    *instruction = (struct instruction){.address = address,
                                        .bytes = bytes.next,
                                        .base = NO_REGISTER,
                                        .through = NO_REGISTER,
                                        .replaces = NO_REGISTER};
    if (!bytes.left || *bytes.next == EVEX ||
        !cs_disasm_iter(code->capstone, &bytes.next, &bytes.left, &address, code->decoded))
        return decode_new_instruction(bytes, instruction);
    id = code->decoded->id;
    instruction->size = code->decoded->size;
    instruction->is_padding = id == X86_INS_NOP || id == X86_INS_INT3;
    instruction->is_landing = id == X86_INS_ENDBR64;
    instruction->is_lea = id == X86_INS_LEA;
    instruction->is_pop = id == X86_INS_POP;
    if (id != X86_INS_NOP)
        read_operands(instruction, code->decoded);
    read_flow(instruction, code);
    return true;
}

const struct instruction *instruction_at(const instructions_t *body, uint64_t address)
{
    size_t before = array_count_up_to(body, address, address);

    return before && body->items[before - 1].address == address ? &body->items[before - 1] : NULL;
}

bool find_byte_pair(const struct section *section, uint64_t *at, struct byte_pair pair)
{
    const uint8_t *bytes = section->bytes;

    for (; *at + sizeof(__m128i) < section->size; *at += sizeof(__m128i)) {
        __m128i first = _mm_loadu_si128((const void *)(bytes + *at));
        __m128i second = _mm_loadu_si128((const void *)(bytes + *at + 1));
        int found = _mm_movemask_epi8(
            (_mm_cmpeq_epi8(first, _mm_set1_epi8(pair.first)) |
             _mm_cmpeq_epi8(first, _mm_set1_epi8(pair.other_first))) &
            _mm_cmpeq_epi8(second & _mm_set1_epi8(pair.second_mask), _mm_set1_epi8(pair.second)));

        if (found) {
            *at += __builtin_ctz(found);
            return true;
        }
    }
    for (; *at + 1 < section->size; ++*at)
        if ((bytes[*at] == pair.first || bytes[*at] == pair.other_first) &&
            (bytes[*at + 1] & pair.second_mask) == pair.second)
            return true;
    return false;
}

static bool read_code(const void *file, uint64_t address, uint8_t *bytes)
{
    const struct section *section = loadable_section_at(file, address);
    struct cursor code = loadable_bytes_at(file, address);

    if (!section || !section->is_code)
        return false;
    memcpy(bytes, code.next, MIN(code.left, PLT_LONGEST_INSTRUCTION));
    return true;
}

struct plt_destination follow_stub(const struct loadable *file, uint64_t address)
{
    return plt_follow(address, read_code, file);
}

/* A PLT entry that cannot be followed may be the hook's, and no call may count twice. */
static bool may_be_hook_entry(const struct disassembler *code, uint64_t address)
{
    const struct section *section = loadable_section_at(code->file, address);
    struct plt_destination destination = follow_stub(code->file, address);

    return destination.source == PLT_SLOT ? import_at(&code->hooks, destination.slot) != NULL
                                          : section && section->is_plt;
}

/* The large code model has the hook's address as a constant, or its offset from the GOT. */
static bool is_hook_constant(const struct disassembler *code, uint64_t constant)
{
    uint64_t from_got = code->linkage->got + constant;

    return import_at(&code->hooks, follow_stub(code->file, constant).slot) ||
           import_at(&code->hooks, follow_stub(code->file, from_got).slot) ||
           import_at(&code->hooks, from_got);
}

bool calls_hook(struct disassembler *code, const instructions_t *body)
{
    const uint8_t size_of_movabs = 10;

    if (code->hooks.count)
        array_for_each(instruction, body)
            if (import_at(&code->hooks, instruction->operand) ||
                may_be_hook_entry(code, instruction->target) ||
                (instruction->size == size_of_movabs &&
                 is_hook_constant(code, instruction->constant)))
                return true;
    return false;
}

bool arch_is_instrumented(struct disassembler *code, uint64_t address, uint64_t size)
{
    instructions_t body = {0};
    bool found;

    if (!code->hooks.count)
        return false;
    decode_range(code, address, size, &body);
    /* Without a decoder, a call that is missed is better than one that counts twice. */
    found = calls_hook(code, &body) || arch_decoder_failure();
    array_free(&body);
    return found;
}

void arch_find_choices(struct disassembler *code, uint64_t address, uint64_t size,
                       addresses_t *choices)
{
    instructions_t body = {0};

    decode_range(code, address, size, &body);
    array_for_each(instruction, &body) {
        const struct section *section = loadable_section_at(code->file, instruction->operand);

        if (instruction->is_lea && section && section->is_code)
            array_add(choices, instruction->operand);
    }
    array_free(&body);
}
