/* Finds which of the known stacks an address is on. */
#ifndef FTR_CMD_RECORD_NESTING_LOCATE_H
#define FTR_CMD_RECORD_NESTING_LOCATE_H

#include "cmd/record/nesting/tracker.h"

/* One of the thread's segments, or a parked stack. With no frames, it is neither. */
struct stack_place {
    const struct stack_frame *frames;
    size_t count;
    size_t segment;
    struct parked_stack *parked;
};

/* The stack that the thread is on when its stack pointer is `address`. */
struct stack_place locate_stack(struct tracker *tracker, uint64_t address, bool jumped);
/* The stack with the call that an exit record ends, and in `depth` that call's place on it. */
struct stack_place locate_call(struct tracker *tracker, uint32_t kind, uint32_t function,
                               uint64_t address, size_t *depth);

/* How many of the frames have a slot of at least `address`. */
size_t frames_at_or_above(struct stack_place place, uint64_t address);

#endif
