/* Measures VEX and EVEX instructions, many of which capstone 4 does not know. None jumps. */
#ifndef FTR_ARCH_TOOL_VECTOR_INSTRUCTION_H
#define FTR_ARCH_TOOL_VECTOR_INSTRUCTION_H

#include "arch/x86_64/tool/instruction.h"

enum { VEX_SHORT = 0xc5, VEX_LONG = 0xc4, EVEX = 0x62 };

/* Fills in the size and a RIP-relative operand. False if the bytes are no such instruction. */
bool decode_vector_instruction(struct cursor bytes, struct instruction *instruction);

#endif
