/*
 * Unwind information for trampolines, in the form of .eh_frame and .eh_frame_hdr.
 *
 * A function's trampoline is described as a frame that takes no stack and returns to the second
 * byte of the original instruction, as unwinders look at the byte before. They then go on with the
 * function's own rules and exception table, whatever the moved instructions have done so far.
 */
#ifndef FTR_ARCH_TOOL_UNWIND_TABLE_H
#define FTR_ARCH_TOOL_UNWIND_TABLE_H

#include "arch/contract/tool/patching.h"

/* From `offset` on, the code stands for the instruction at `original` in the module. */
struct unwind_row {
    uint32_t offset;
    uint32_t original;
    uint8_t pushed; /* bytes: the return address of a moved call, or the red zone */
};

/* One with no rows is at a function's first instruction throughout. */
struct unwind_range {
    uint32_t start;
    uint32_t end;
    size_t first_row;
    size_t row_count;
};

struct unwind_table {
    ARRAY(struct unwind_range) ranges;
    ARRAY(struct unwind_row) rows;
};

/* Returns the offset of the header. */
uint32_t unwind_table_put(const struct unwind_table *table, struct patch_image *image);

#endif
