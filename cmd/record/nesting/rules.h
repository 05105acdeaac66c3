/*
 * The rules of nesting: how a record relates to the innermost open call, `top`. A call's *slot* is
 * the address of its return address. Stacks grow down, so a callee's slot is below its caller's,
 * except that a tail call, an inlined call or a Python call has the same one.
 *
 * The two fast loops (plain_calls.c, values/shortcuts.c) take the records that fit `top` by these
 * rules. For any other, tracker.c first finds the stack and the call that it does fit.
 */
#ifndef FTR_CMD_RECORD_NESTING_RULES_H
#define FTR_CMD_RECORD_NESTING_RULES_H

#include <sys/param.h>

#include "libmcount/abi/pool.h"
#include "utils/base/memory.h"
#include "utils/trace/format.h"

enum {
    /* Addresses this near are on one stack. */
    NEAR_BYTES = 3 << 10,
    /* Past this many tail calls in a row, each replaces the one before instead of nesting. */
    MAX_TAIL_CALLS = 256,
};

/* An open call. Along a stack, from the outermost call in, `slot` never rises. */
struct stack_frame {
    uint64_t slot; /* the address of its return address */
    uint32_t function;
    uint16_t tail_calls; /* how many calls, up to this one, have replaced the first at this slot */
    bool is_root;        /* the outermost on its stack */
    bool is_paired;
};

ALWAYS_INLINE struct stack_frame call_frame(uint8_t kind, uint32_t function, uint64_t slot,
                                            bool is_root)
{
    return (struct stack_frame){slot, function, 0, is_root, kind == RECORD_ENTER_PAIRED};
}

ALWAYS_INLINE struct stack_frame tail_frame(const struct stack_frame *top, uint32_t function,
                                            uint64_t slot)
{
    return (struct stack_frame){slot, function, top->tail_calls + 1, false, false};
}

/* A slot above `top` wraps round to a great distance, so one comparison tests both ends. */
ALWAYS_INLINE bool is_callee(const struct stack_frame *top, uint64_t slot, bool is_inlined)
{
    return top->slot - slot - !is_inlined <= NEAR_BYTES;
}

ALWAYS_INLINE bool is_nested_tail_call(const struct stack_frame *top, uint8_t kind, uint64_t slot)
{
    return kind == RECORD_ENTER_TAIL && top->slot == slot && top->tail_calls < MAX_TAIL_CALLS;
}

/*
 * Whether `other`, the innermost call at or above a new call's slot, goes on if it has that very
 * slot. It may be null. With both kinds of hook, a function's paired entry follows its -pg one.
 */
ALWAYS_INLINE bool shares_slot(const struct stack_frame *other, uint8_t kind, bool is_inlined)
{
    return kind == RECORD_ENTER_PAIRED && !is_inlined ? other && !other->is_paired
                                                      : kind != RECORD_ENTER;
}

ALWAYS_INLINE enum call_end shared_call_end(uint64_t value)
{
    return value & EXIT_UNWOUND      ? CALL_UNWOUND
           : value & EXIT_UNFINISHED ? CALL_UNFINISHED
                                     : CALL_RETURNED;
}

/*
 * Greenlets are copied on and off their thread's stack, so their slots overlap. Each but the main
 * one is given 4 GiB of addresses that no process has, and is then a coroutine like any other.
 */
#define GREENLET_STACKS (UINT64_C(1) << 63)

ALWAYS_INLINE uint32_t greenlet_at(uint64_t slot)
{
    return slot & GREENLET_STACKS ? slot >> 32 & MOST_GREENLETS : 0;
}

/* For a value with SLOT_SHARED. */
ALWAYS_INLINE uint32_t greenlet_named(uint64_t value)
{
    return value & SLOT_GREENLET ? value >> GREENLET_SHIFT & MOST_GREENLETS : 0;
}

/* A paired exit gives only an address somewhere in its call's frame. */
ALWAYS_INLINE bool is_exit_of(const struct stack_frame *top, uint8_t kind, uint32_t function,
                              uint64_t slot)
{
    if (kind == RECORD_EXIT_PAIRED && slot & SLOT_SHARED)
        return top->function == function && shared_call_end(slot) == CALL_RETURNED &&
               greenlet_named(slot) == greenlet_at(top->slot);
    return likely(top->function == function) &&
           (top->slot == slot || (kind != RECORD_EXIT && top->slot - slot <= NEAR_BYTES));
}

/* An exit ends `top` and all the calls that it has replaced. This is the outermost of them. */
ALWAYS_INLINE struct stack_frame *first_ended(struct stack_frame *top)
{
    return top - top->tail_calls;
}

#endif
