/*
 * Tells the blocks that a library keeps for its own use from those that the program should free.
 * It goes by the frames of a stack that lie inside the program's last function.
 *
 * The C library hands memory to its caller in only a few functions, such as strdup and fopen, so
 * whatever its other functions leave is its own. With the C++ and Rust libraries it is the other
 * way round: their blocks are the program's, apart from those of a few functions.
 */
#ifndef FTR_UTILS_ANALYSIS_HEAP_LIBRARY_DATA_H
#define FTR_UTILS_ANALYSIS_HEAP_LIBRARY_DATA_H

#include "utils/analysis/stacks/stacks.h"

/* For one run. Set the first two members. */
struct library_data {
    struct stacks *stacks;
    const struct run *run;
    ARRAY(uint8_t) roles;    /* by function in the catalog */
    ARRAY(uint8_t) verdicts; /* by entry of the run's stacks */
};

bool is_library_data(struct library_data *data, uint32_t stack);
void library_data_deinit(struct library_data *data);

#endif
