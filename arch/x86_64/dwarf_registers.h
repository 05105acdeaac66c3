/* The psABI's numbers for the registers, which DWARF and capture programs use. */
#ifndef FTR_ARCH_DWARF_REGISTERS_H
#define FTR_ARCH_DWARF_REGISTERS_H

enum {
    DWARF_RAX,
    DWARF_RDX,
    DWARF_RCX,
    DWARF_RBX,
    DWARF_RSI,
    DWARF_RDI,
    DWARF_RBP,
    DWARF_RSP,
    DWARF_R8,
    DWARF_R9,
    DWARF_R15 = 15,
    DWARF_XMM0 = 17,
    DWARF_XMM15 = 32,
    DWARF_ST0,
    DWARF_ST1,
};

#endif
