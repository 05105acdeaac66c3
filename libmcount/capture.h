/* Arguments and return values, in the runtime. */
#ifndef FTR_LIBMCOUNT_CAPTURE_H
#define FTR_LIBMCOUNT_CAPTURE_H

#include "libmcount/runtime.h"

#pragma GCC visibility push(hidden)

/* capture.c: runs the program of the call's plan, and adds PART_VALUES. */
void capture_values(const struct hooked_call *call, struct payload *payload);
/* Whether a tail call must leave its caller's stub in place, as only that records a result. */
bool capture_needs_exit_of(uint32_t caller_probe, uint32_t callee_probe);

/* peek.c: reading memory that may not be there. */
struct peeker {
    const void *stack; /* a place that is known to be readable */
    long thread;       /* 0 until it is needed */
};
/* The bytes must lie in one page. */
bool peek(struct peeker *peeker, void *to, uintptr_t address, size_t size);
/* The same for the thread's own stack, which nobody unmaps meanwhile. */
bool peek_stack(struct peeker *peeker, void *to, uintptr_t address, size_t size);

#pragma GCC visibility pop

#endif
