/*
 * The open calls of one thread, kept in the same way by the encoder and the decoder. A block of
 * calls starts with a copy, so that it can be decoded without the blocks before it. A deep stack
 * is copied less often, and the blocks in between are continuations.
 *
 * Durations are measured on a clock that stands still while the thread waits for the recorder.
 */
#ifndef FTR_UTILS_TRACE_CALL_STACK_H
#define FTR_UTILS_TRACE_CALL_STACK_H

#include "utils/base/bytes.h"
#include "utils/trace/format.h"

struct open_call {
    uint64_t start_ns;
    uint64_t stalled_before_ns; /* the stack's stalled_ns at its start */
    uint64_t children_ns;
    uint32_t function;
    uint16_t origin; /* enum call_origin */
    uint16_t site;   /* the number of its call site; 0 if that is unknown, or is not being read */
    /* Set for CALL_RESUMED: the call, and how many pieces of it came before. */
    uint64_t id;
    uint64_t piece;
};

struct call_stack {
    ARRAY(struct open_call) calls;
    uint64_t now_ns;
    uint64_t stalled_ns;
};

/*
 * The stack as a hot loop holds it, in registers. Taking it sets aside room for `pushes` calls;
 * the stack itself must be left alone until this is put back.
 */
struct stack_top {
    struct open_call *first;
    struct open_call *end;
    uint64_t now_ns;
    uint64_t stalled_ns;
};

ALWAYS_INLINE struct stack_top stack_top_take(struct call_stack *stack, size_t pushes)
{
    array_reserve(&stack->calls, stack->calls.count + pushes);
    return (struct stack_top){stack->calls.items, stack->calls.items + stack->calls.count,
                              stack->now_ns, stack->stalled_ns};
}

ALWAYS_INLINE void stack_top_put_back(struct call_stack *stack, const struct stack_top *top)
{
    stack->calls.count = top->end - top->first;
    stack->now_ns = top->now_ns;
    stack->stalled_ns = top->stalled_ns;
}

ALWAYS_INLINE struct open_call *stack_top_push(struct stack_top *top, uint32_t function,
                                               enum call_origin origin)
{
    struct open_call *call = top->end++;

    call->start_ns = top->now_ns;
    call->stalled_before_ns = top->stalled_ns;
    call->children_ns = 0;
    call->function = function;
    call->origin = origin;
    call->site = 0;
    return call;
}

/* The result is valid until the next push. */
ALWAYS_INLINE struct open_call *stack_top_pop(struct stack_top *top, uint64_t *total_ns)
{
    struct open_call *call = --top->end;

    *total_ns = top->now_ns - call->start_ns - (top->stalled_ns - call->stalled_before_ns);
    if (likely(call != top->first))
        call[-1].children_ns += *total_ns;
    return call;
}

struct open_call *call_stack_push(struct call_stack *stack, uint32_t function,
                                  enum call_origin origin);
struct open_call *call_stack_pop(struct call_stack *stack, uint64_t *total_ns);

/* The open calls start afresh now. */
void call_stack_restart(struct call_stack *stack, enum call_origin origin);

void call_stack_put(bytes_t *out, const struct call_stack *stack);
/* False unless the calls nest properly and their functions are below `function_count`. */
bool call_stack_read(struct call_stack *stack, struct cursor cursor, uint64_t now_ns,
                     uint32_t function_count);

#endif
