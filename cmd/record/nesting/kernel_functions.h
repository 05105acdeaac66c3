/* The functions that stand for the kernel's modes among a thread's calls. */
#ifndef FTR_CMD_RECORD_NESTING_KERNEL_FUNCTIONS_H
#define FTR_CMD_RECORD_NESTING_KERNEL_FUNCTIONS_H

#include "utils/analysis/system/modes.h"
#include "utils/trace/write/writer.h"

/* It is written to the trace at its first call. */
struct kernel_function {
    struct kernel_functions *owner;
    const struct kernel_symbol *symbol;
    enum mode mode;
    enum function_kind kind;
    uint32_t id; /* plus 1; 0 until it is written */
};

/* All zero is an empty one. */
struct kernel_functions {
    struct map all;
    uint32_t module; /* likewise */
};

struct kernel_function *kernel_function_of(struct kernel_functions *functions,
                                           const struct mode_frame *frame);
uint32_t kernel_function_id(struct kernel_function *function, struct trace_writer *writer);
void kernel_functions_deinit(struct kernel_functions *functions);

#endif
