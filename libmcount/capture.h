/* Arguments and return values, in the runtime. */
#ifndef FTR_LIBMCOUNT_CAPTURE_H
#define FTR_LIBMCOUNT_CAPTURE_H

#include "libmcount/runtime.h"

#pragma GCC visibility push(hidden)

/* The steps for one end of a call. They stay in shared memory. */
struct capture_program {
    const volatile struct capture_step *steps; /* null if nothing is shown there */
    size_t count;
};

struct capture_program capture_program_of(const struct hooked_call *call);
/* Runs it, and adds PART_VALUES. */
void capture_values(const struct hooked_call *call, struct capture_program program,
                    struct payload *payload);
/* Whether a tail call must leave its caller's stub in place, as only that records a result. */
bool capture_needs_exit_of(uint32_t caller_probe, uint32_t callee_probe);

#pragma GCC visibility pop

#endif
