/* Wraps allocators. A free is recorded before it is made, and an allocation after. */
#include "libmcount/resources/resources.h"

enum { MOST_STACK_ARGUMENTS = 16 };

static inline uintptr_t argument(const struct wrapped_call *call, unsigned number)
{
    return number ? call->registers[(number - 1) % ARCH_SCRATCH_REGISTERS] : 0;
}

/* Nothing says how many there are, and the stack may end before the most. */
static size_t stack_words(const struct wrapped_call *call)
{
    uintptr_t start = (uintptr_t)(call + 1), page_end = ((start - 1) | (ARCH_PAGE_SIZE - 1)) + 1;
    size_t in_page = (page_end - start) / (2 * sizeof start) * 2;

    return in_page >= MOST_STACK_ARGUMENTS || arch_is_readable(page_end) ? MOST_STACK_ARGUMENTS
                                                                         : in_page;
}

static inline void go_on(struct wrapped_call *call, const struct wrapped_function *function)
{
    arch_call_wrapped(call, function + 1,
                      function->flags & WRAP_MAY_USE_STACK ? stack_words(call) : 0);
}

static inline uint64_t multiply(uint64_t size, const struct wrapped_call *call, unsigned number,
                                unsigned unused_bytes)
{
    uint64_t other = argument(call, number) & UINT64_MAX >> unused_bytes % sizeof other * 8;

    return number && __builtin_mul_overflow(size, other, &size) ? UINT64_MAX : size;
}

static void allocate(struct wrapped_call *call, const struct wrapped_function *function)
{
    /* The description goes if the recorder leaves during the call. */
    const unsigned allocator = function->detail;
    const bool returns_text = function->flags & WRAP_RETURNS_TEXT;
    const uintptr_t old = argument(call, function->block);
    const uintptr_t *stored =
        function->flags & WRAP_STORES_RESULT ? (void *)argument(call, 1) : NULL;
    uint64_t size =
        multiply(function->factor ?: 1, call, function->size, function->unused_size_bytes);
    uint32_t frame = stack_walk(&call->frame_pointer, function, true);
    uintptr_t block;

    size = multiply(size, call, function->count, function->unused_count_bytes);
    if (old)
        record_resource(size && frame != INSIDE_ALLOCATOR ? HEAP_RESIZE : HEAP_FREE, allocator, 0,
                        old, 0);
    go_on(call, function);
    if (frame == INSIDE_ALLOCATOR)
        return;
    block = call->registers[ARCH_RESULT_REGISTER];
    if (stored)
        block = (int)block ? 0 : *stored;
    while (returns_text && block && ((const char *)block)[size - 1])
        size++;
    /* Or the clock could be read before another thread has freed this block. */
    arch_order_ticks();
    if (block)
        record_resource(HEAP_ALLOCATE, allocator, frame, block, size);
    else if (old && size)
        record_resource(HEAP_RESTORE, allocator, 0, old, 0);
}

void wrap_allocator(struct wrapped_call *call, const struct wrapped_function *function)
{
    bool is_recorded = resources_are_recorded();

    if (is_recorded && function->role == WRAP_ALLOCATE) {
        allocate(call, function);
        return;
    }
    if (is_recorded && argument(call, function->block))
        record_resource(HEAP_FREE, function->detail, 0, argument(call, function->block), 0);
    go_on(call, function);
}
