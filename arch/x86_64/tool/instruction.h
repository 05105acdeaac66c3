/* What patching needs to know of an instruction. Only instruction.c speaks to capstone. */
#ifndef FTR_ARCH_TOOL_INSTRUCTION_H
#define FTR_ARCH_TOOL_INSTRUCTION_H

#include "arch/common/tool/imports.h"
#include "arch/x86_64/dwarf_registers.h"
#include "arch/x86_64/plt.h"

enum { JUMP_SIZE = 5, CALL = 0xe8, JUMP = 0xe9 };

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_TRAP,
};

struct instruction {
    uint64_t address;
    const uint8_t *bytes;
    uint64_t target;   /* of a direct branch, jump or call */
    uint64_t operand;  /* the address that a RIP-relative operand stands for */
    uint64_t constant; /* an immediate, or the displacement of an operand with no base */
    int32_t offset;    /* from `base` */
    int8_t base;       /* the register of a memory operand with no index, or NO_REGISTER */
    int8_t through;    /* the register that it calls or jumps through, or NO_REGISTER */
    int8_t replaces;   /* the register that it sets with no regard to what it held */
    uint16_t mentions; /* a bit for each other register that it reads or changes */
    uint8_t size;
    uint8_t flow;
    uint8_t operand_at; /* where the RIP-relative displacement is; 0 if there is none */
    uint8_t modrm_at;   /* of an indirect call */
    uint8_t condition;  /* of a branch: the low bits of its opcode */
    bool is_padding;
    bool is_landing; /* endbr64 */
    bool is_fixed;   /* cannot be moved */
    bool is_lea;
    bool is_pop;
    bool copies_word; /* a mov or push of 8 bytes of memory */
};
typedef ARRAY(struct instruction) instructions_t;

struct disassembler {
    struct loadable *file;
    const struct linkage *linkage;
    imports_t hooks; /* the compiler's entry hooks */
    size_t capstone; /* opened at the first instruction */
    struct cs_insn *decoded;
    struct known_forms *forms; /* see forms.c */
};

bool decode(struct disassembler *code, uint64_t address, struct instruction *instruction);
/* Replaces `body`. If it fails, that has the instructions before the bad one. */
bool decode_range(struct disassembler *code, uint64_t address, uint64_t size, instructions_t *body);
/* The one that starts at an address, or null. */
const struct instruction *instruction_at(const instructions_t *body, uint64_t address);

/* For forms.c, which has decode and decode_range. This gives the same as decode, but slowly. */
bool decode_with_capstone(struct disassembler *code, struct cursor bytes, uint64_t address,
                          struct instruction *instruction);
void forms_destroy(struct known_forms *forms);
void read_relative_operand(struct instruction *instruction, int64_t displacement);

struct byte_pair {
    uint8_t first;
    uint8_t other_first; /* which will do as well */
    uint8_t second_mask;
    uint8_t second;
};

/* Moves `*at` on to the next such pair, if there is one. memmem is slow for two bytes. */
bool find_byte_pair(const struct section *section, uint64_t *at, struct byte_pair pair);
struct plt_destination follow_stub(const struct loadable *file, uint64_t address);
bool calls_hook(struct disassembler *code, const instructions_t *body);

static inline uint64_t end_of(const struct instruction *instruction)
{
    return instruction->address + instruction->size;
}

static inline bool is_jump(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static inline bool is_call(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static inline bool goes_on(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH ||
           is_call(instruction);
}

static inline int32_t displacement_at(const uint8_t *bytes)
{
    int32_t displacement;

    memcpy(&displacement, bytes, sizeof displacement);
    return displacement;
}

#endif
