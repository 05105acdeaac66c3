/* Decodes instructions for the code that follows values through registers. */
#ifndef FTR_ARCH_TOOL_OPERANDS_H
#define FTR_ARCH_TOOL_OPERANDS_H

#include <capstone/capstone.h>

#include "arch/contract/tool/values.h"
#include "arch/x86_64/dwarf_registers.h"

struct code_reader {
    const struct code *code;
    csh capstone;
    cs_insn *instruction;
    const cs_x86_op *operands; /* the destination comes first */
    int operand_count;
};

struct code_reader code_reader_open(const struct code *code);
void code_reader_deinit(struct code_reader *reader);
/* Declares one that lasts to the end of the block. */
#define CODE_READER(name, code)                                                                    \
    struct code_reader name __attribute__((cleanup(code_reader_deinit))) = code_reader_open(code)
/* Reads the instruction at `address`, and moves that past it. */
bool code_reader_next(struct code_reader *reader, uint64_t *address);
bool code_reader_in_group(const struct code_reader *reader, int group);
/* A bit for each register that the instruction may change, by its DWARF number. */
uint64_t code_reader_written(const struct code_reader *reader);

/* The DWARF number of the register that this one is a part of. */
int dwarf_register(unsigned capstone_register);
int operand_register(const cs_x86_op *operand);

#endif
