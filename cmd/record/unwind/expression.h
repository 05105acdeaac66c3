/* Evaluates the DWARF expressions of unwind rules, over a sample's registers and stack. */
#ifndef FTR_CMD_RECORD_UNWIND_EXPRESSION_H
#define FTR_CMD_RECORD_UNWIND_EXPRESSION_H

#include "cmd/record/unwind/rules.h"

struct stack_copy {
    uint64_t address;
    struct cursor bytes;
};

struct frame_state {
    uint64_t registers[UNWIND_REGISTERS];
    uint32_t known;         /* a bit for each */
    uint64_t frame_address; /* DWARF's CFA, once it has been computed */
};

enum result_kind { RESULT_UNKNOWN, RESULT_ADDRESS, RESULT_VALUE };

/* False if the word is not in the copy. */
bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word);
enum result_kind expression_evaluate(struct expression expression, const struct frame_state *frame,
                                     const struct stack_copy *stack, uint64_t *result);

#endif
