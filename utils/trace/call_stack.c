#include "utils/trace/call_stack.h"

struct open_call *call_stack_push(struct call_stack *stack, uint32_t function,
                                  enum call_origin origin)
{
    struct stack_top top = stack_top_take(stack, 1);
    struct open_call *call = stack_top_push(&top, function, origin);

    stack_top_put_back(stack, &top);
    return call;
}

struct open_call *call_stack_pop(struct call_stack *stack, uint64_t *total_ns)
{
    struct stack_top top = stack_top_take(stack, 0);
    struct open_call *call = stack_top_pop(&top, total_ns);

    stack_top_put_back(stack, &top);
    return call;
}

void call_stack_restart(struct call_stack *stack, enum call_origin origin)
{
    stack->stalled_ns = 0;
    array_for_each(call, &stack->calls)
        *call = (struct open_call){.start_ns = stack->now_ns,
                                   .function = call->function,
                                   .origin = origin,
                                   .site = call->site};
}

void call_stack_put(bytes_t *out, const struct call_stack *stack)
{
    array_for_each(call, &stack->calls) {
        bytes_put_varint(out, call->function);
        bytes_put_varint(out, call->origin);
        bytes_put_varint(out, stack->now_ns - call->start_ns);
        bytes_put_varint(out, stack->stalled_ns - call->stalled_before_ns);
        bytes_put_varint(out, call->children_ns);
        if (call->origin == CALL_RESUMED) {
            bytes_put_varint(out, call->id);
            bytes_put_varint(out, call->piece);
        }
    }
}

bool call_stack_read(struct call_stack *stack, struct cursor cursor, uint64_t now_ns,
                     uint32_t function_count)
{
    uint64_t oldest_ns = now_ns, longest_ns = now_ns;

    stack->calls.count = 0;
    stack->now_ns = now_ns;
    stack->stalled_ns = 0;
    while (cursor.left) {
        uint64_t function = cursor_varint(&cursor), origin = cursor_varint(&cursor);
        uint64_t age_ns = cursor_varint(&cursor), stalled_ns = cursor_varint(&cursor);
        uint64_t children_ns = cursor_varint(&cursor);
        struct open_call *call;

        if (function >= function_count || origin > CALL_INHERITED || age_ns > oldest_ns ||
            stalled_ns > age_ns || age_ns - stalled_ns > longest_ns ||
            children_ns > age_ns - stalled_ns || stack->calls.count == MAX_DEPTH)
            return false;
        oldest_ns = age_ns;
        longest_ns = age_ns - stalled_ns - children_ns;

        call = call_stack_push(stack, function, origin);
        call->start_ns = now_ns - age_ns;
        call->stalled_before_ns = -stalled_ns;
        call->children_ns = children_ns;
        if (origin == CALL_RESUMED) {
            call->id = cursor_varint(&cursor);
            call->piece = cursor_varint(&cursor);
        }
    }
    return !cursor.failed;
}
