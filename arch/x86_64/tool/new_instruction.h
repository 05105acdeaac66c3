/*
 * Measures instructions that are newer than capstone: those with VEX or EVEX, and those in the
 * groups where extensions such as shadow stacks are put. None jumps.
 */
#ifndef FTR_ARCH_TOOL_NEW_INSTRUCTION_H
#define FTR_ARCH_TOOL_NEW_INSTRUCTION_H

#include "arch/x86_64/tool/instruction.h"

enum { VEX_SHORT = 0xc5, VEX_LONG = 0xc4, EVEX = 0x62 };

/* Fills in the size and a RIP-relative operand. False if the bytes are no such instruction. */
bool decode_new_instruction(struct cursor bytes, struct instruction *instruction);

#endif
