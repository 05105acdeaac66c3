/*
 * Finds a candidate by an address. A binary search of them all, for each of a large program's
 * million jumps, would mostly wait for memory.
 */
#ifndef FTR_ARCH_TOOL_FUNCTION_INDEX_H
#define FTR_ARCH_TOOL_FUNCTION_INDEX_H

#include "arch/contract/tool/patching.h"

struct function_index {
    struct candidate *functions;
    addresses_t starts;
    /* For each bucket of addresses from the first function on, how many functions start earlier. */
    ARRAY(uint32_t) earlier;
    int bucket_bits;
};

/* There must be a function. They must not move. */
void function_index_init(struct function_index *index, const candidates_t *functions);
void function_index_deinit(struct function_index *index);

/* Each is null if there is none. The first gives the last that starts at or before the address. */
struct candidate *function_before(const struct function_index *index, uint64_t address);
struct candidate *function_around(const struct function_index *index, uint64_t address);
struct candidate *function_starting_at(const struct function_index *index, uint64_t address);

#endif
