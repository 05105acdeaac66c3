/*
 * An image is one address space of a process, from a fork or an exec on. It keeps the stacks that
 * no thread is running on, its suspended coroutines, since any of its threads may resume them.
 */
#ifndef FTR_CMD_RECORD_NESTING_IMAGE_H
#define FTR_CMD_RECORD_NESTING_IMAGE_H

#include <stdbool.h>

#include "cmd/record/nesting/rules.h"
#include "utils/base/array.h"
#include "utils/base/map.h"

struct stack_range {
    uint64_t low;
    uint64_t high;
};

static inline bool range_has(struct stack_range range, uint64_t address)
{
    return address >= range.low && address < range.high;
}

/* Half of its addresses, so that no other is near. */
static inline struct stack_range greenlet_stack(uint32_t greenlet)
{
    uint64_t low = GREENLET_STACKS | (uint64_t)greenlet << 32;

    return (struct stack_range){low, low + (UINT64_C(1) << 31)};
}

struct parked_call {
    uint64_t id; /* 0 for an inherited call */
    uint64_t pieces;
    uint16_t site;
};

struct parked_stack {
    size_t count;
    struct parked_call *calls; /* after the frames */
    struct stack_frame frames[];
};

struct image {
    uint32_t id;
    pid_t pid;
    size_t streams;
    bool is_off;         /* its tracing */
    bool replacing;      /* an exec is under way, or done */
    struct map parked;   /* by the slot of the innermost frame */
    struct map declared; /* the ranges given to makecontext, by their low end */
};

void image_destroy(struct image *image);

/* A new range replaces those that it overlaps. */
void image_declare_stack(struct image *image, struct stack_range range);
/* A greenlet's counts as declared. Empty if there is none. */
struct stack_range image_declared_stack(struct image *image, uint64_t address);

/* For the caller to free. */
struct parked_stack *parked_stack_create(const struct stack_frame *frames, size_t count);

static inline uint64_t parked_stack_key(const struct parked_stack *stack)
{
    return stack->frames[stack->count - 1].slot;
}

#endif
