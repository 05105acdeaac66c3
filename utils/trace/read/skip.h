/*
 * Passes over all that is inside a short call, at a fraction of the cost of reading it. It goes
 * only over plain calls of the program's own, and never where their times are compensated.
 */
#ifndef FTR_UTILS_TRACE_READ_SKIP_H
#define FTR_UTILS_TRACE_READ_SKIP_H

#include "utils/trace/read/decoder.h"

/* All zero is ready for use. */
struct skipper {
    const struct run *run;
    int8_t *depth_changes; /* by operation, in that run; 0 for one that cannot be passed over */
};

void skipper_deinit(struct skipper *skipper);
void skipper_start_run(struct skipper *skipper, const struct call_decoder *decoder);

/* Through a copy, so that the caller's cursor can stay in registers. */
ALWAYS_INLINE uint64_t skip_long_step(struct cursor *operands)
{
    struct cursor copy = *operands;
    uint64_t step_ns = cursor_varint(&copy);

    *operands = copy;
    return copy.failed ? UINT64_MAX : step_ns;
}

/*
 * Call it just after an entry. If that call returns before `limit_ns`, its return is the decoder's
 * next event, with all its time as self time. Gives the number of calls that were passed over.
 */
ALWAYS_INLINE size_t skip_call(struct skipper *skipper, struct fast_decoder *fast,
                               uint64_t limit_ns)
{
    struct cursor operands = fast->decoder->operands;
    uint64_t now_ns = fast->top.now_ns;
    size_t first = fast->next;
    ssize_t depth = 0;

    if (fast->compensates || limit_ns <= now_ns)
        return 0;
    if (unlikely(skipper->run != fast->decoder->run))
        skipper_start_run(skipper, fast->decoder);
    for (size_t at = first; at < fast->count; at++) {
        int8_t change = skipper->depth_changes[fast->operations[at]];
        uint64_t step_ns = fast->steps[at];
        struct cursor rest = operands;

        if (unlikely(step_ns == STEP_ESCAPE))
            step_ns = skip_long_step(&rest);
        if (!change || step_ns >= limit_ns - now_ns)
            return 0;
        depth += change;
        if (depth < 0) {
            fast->next = at;
            fast->top.now_ns = now_ns;
            fast->decoder->operands = operands;
            return (at - first) / 2;
        }
        operands = rest;
        now_ns += step_ns;
    }
    return 0;
}

#endif
