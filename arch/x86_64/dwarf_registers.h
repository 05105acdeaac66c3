/* The psABI's numbers for the registers, which DWARF and capture programs use. */
#ifndef FTR_ARCH_DWARF_REGISTERS_H
#define FTR_ARCH_DWARF_REGISTERS_H

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
enum { XMM0 = 17, XMM15 = 32, ST0, ST1, NO_REGISTER = -1 };

#endif
