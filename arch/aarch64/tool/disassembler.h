/* A file's instructions. All have four bytes, so reading them needs no library. */
#ifndef FTR_ARCH_TOOL_DISASSEMBLER_H
#define FTR_ARCH_TOOL_DISASSEMBLER_H

#include "arch/aarch64/encoding.h"
#include "arch/common/tool/imports.h"

struct disassembler {
    struct loadable *file;
    const struct linkage *linkage;
    imports_t hooks; /* the compiler's entry hooks */
};

/* 0, which is undefined, where there is no code. */
uint32_t instruction_at(const struct loadable *file, uint64_t address);
/* Where the part of a function that the file really has ends. */
uint64_t code_end(const struct loadable *file, uint64_t address, uint64_t size);
/* The slot that a PLT entry jumps through, given its adrp; else 0. */
uint64_t plt_slot(const struct loadable *file, uint64_t address);

#endif
