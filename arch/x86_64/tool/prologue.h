/* What one function's own code says about patching it. */
#ifndef FTR_ARCH_TOOL_PROLOGUE_H
#define FTR_ARCH_TOOL_PROLOGUE_H

#include "arch/x86_64/tool/instruction.h"

struct arrival {
    uint64_t address;
};
typedef ARRAY(struct arrival) arrivals_t;

#define JUMPED_INTO "a jump lands in the bytes that would be moved"

/* Sets the code to move, which may take in padding up to `limit`; or returns why none can be. */
const char *choose_moved_code(struct disassembler *code, const instructions_t *body, uint64_t limit,
                              struct candidate *function);
/* False for code that is entered by other means than a call. */
bool is_entered_by_call(struct disassembler *code, uint64_t address);
/* Such a function would find the exit stub there. */
bool uses_return_address(struct disassembler *code, const instructions_t *body);
bool can_be_moved(const struct disassembler *code, const struct instruction *instruction,
                  uint64_t moved_start);
/* Of one of these jumps. */
bool is_target(const instructions_t *body, uint64_t address);
bool is_padded(struct disassembler *code, uint64_t address, uint64_t end);
/* In candidates.c. Gives, in order, the places that another function or a table may lead to. */
void find_all_arrivals(struct disassembler *code, candidates_t *functions, arrivals_t *arrivals);

#endif
