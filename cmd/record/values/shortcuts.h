/*
 * The inner loop for calls with values. Most payloads have the same header as an earlier one of
 * their probe, so they are of the same form. A *shortcut* remembers, for that tag and header, all
 * that had to be looked up and checked for the earlier one.
 */
#ifndef FTR_CMD_RECORD_VALUES_SHORTCUTS_H
#define FTR_CMD_RECORD_VALUES_SHORTCUTS_H

#include "cmd/record/nesting/hot_loop.h"
#include "cmd/record/values/fields.h"

/* A cache. Start with zero. */
struct shortcuts {
    void *memory;
    struct shortcut *slots; /* aligned in that */
};

/* A record with values, and the operands that put_packed_note has just made of them. */
struct written_note {
    uint32_t tag;
    struct part_header header;
    uint32_t function;
    uint16_t site;
    const struct form *form;
    struct cursor operands;
};

struct loop_limits {
    const struct probe_meaning *meanings;
    struct loop_clock clock;
    size_t most_operands;
};

ALWAYS_INLINE bool is_plain_entry(const struct stack_frame *top, uint32_t kind, uint32_t function,
                                  uint64_t slot)
{
    return function <= LAST_BATCH_FUNCTION &&
           (kind == RECORD_ENTER ? is_callee(top, slot, false)
                                 : is_nested_tail_call(top, kind, slot));
}

/* The form must be simple. */
void shortcuts_learn(struct shortcuts *shortcuts, const struct written_note *note);
/* Takes entries and exits for as long as they have a shortcut, or have no payload. */
void shortcuts_take_calls(const struct shortcuts *shortcuts, struct packed_scalar *scalars,
                          const struct loop_limits *limits, struct loop_state *state);
void shortcuts_deinit(struct shortcuts *shortcuts);

#endif
