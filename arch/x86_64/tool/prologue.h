/* What one function's own code says about patching it. */
#ifndef FTR_ARCH_TOOL_PROLOGUE_H
#define FTR_ARCH_TOOL_PROLOGUE_H

#include "arch/x86_64/tool/instruction.h"

#define JUMPED_INTO "a jump lands in the bytes that would be moved"

/* Sets the code to move, which may take in padding up to `limit`; or returns why none can be. */
const char *choose_moved_code(struct disassembler *code, const instructions_t *body, uint64_t limit,
                              struct candidate *function);
/* False for code that is entered by other means than a call. */
bool is_entered_by_call(struct disassembler *code, uint64_t address);
/* Such a function would find the exit stub there. */
bool uses_return_address(struct disassembler *code, const instructions_t *body);

/*
 * A moved call leaves its original return address, and the original code goes on from there. One
 * that would return into the patch, or that finds its target by %rsp, returns to the trampoline.
 */
static inline bool returns_to_original(const struct instruction *call, uint64_t moved_start)
{
    const uint8_t mode = 0xc0, base = 0x07, has_index_byte = 0x04;
    const uint8_t *modrm = call->bytes + call->modrm_at;

    if (call->flow == FLOW_INDIRECT_CALL && (*modrm & mode) != mode &&
        (*modrm & base) == has_index_byte && (modrm[1] & base) == has_index_byte)
        return false;
    return is_call(call) && end_of(call) >= moved_start + JUMP_SIZE;
}

#endif
