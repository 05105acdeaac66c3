#include "cmd/record/nesting/context.h"

#include <errno.h>
#include <sys/uio.h>

#include "arch/contract/tool/unwinding.h"
#include "utils/base/units.h"

/* By how much the stack pointer differs between a function's calls, for their arguments. */
enum { PUSHED_BYTES = 256 };

struct context *context_copy(const struct context *context)
{
    struct context *copy;

    if (!context)
        return NULL;
    copy = memcpy(allocate(1, sizeof *copy), context, sizeof *copy);
    memset(&copy->frames, 0, sizeof copy->frames);
    array_for_each(frame, &context->frames)
        array_add(&copy->frames, *frame);
    return copy;
}

void context_destroy(struct context *context)
{
    if (context)
        array_free(&context->frames);
    free(context);
}

void context_forget_fits(struct context *context)
{
    context->fits_below = 0;
    memset(context->fitting, 0, sizeof context->fitting);
}

void context_note_fit(struct context *context, size_t shown, uint32_t probe, uint64_t slot)
{
    if (shown == context->frames.count && shown == context_count_lasting(context))
        context->fits_below = shown ? array_last(&context->frames)->slot : UINT64_MAX;
    context->fitting[probe % FITTING_CALLS].probe = probe;
    context->fitting[probe % FITTING_CALLS].slot = slot;
}

static void lower_intact(struct context *context, size_t count, uint64_t ns)
{
    if (count >= context->intact)
        return;
    context->intact = count;
    context->changed_ns = MAX(context->changed_ns, ns);
    context_forget_fits(context);
}

void context_cut(struct context *context, size_t count)
{
    context->frames.count = MIN(context->frames.count, count);
    context->roots = MIN(context->roots, count);
    lower_intact(context, count, 0);
}

/* A thread that has ended gives no answer, so the last one stands. */
static size_t count_intact(const struct context *context, pid_t tid)
{
    const struct context_frame *frames = context->frames.items;
    struct iovec slots[MOST_CONTEXT_FRAMES];
    uint64_t values[MOST_CONTEXT_FRAMES];
    struct iovec all = {values, context->intact * sizeof *values};
    size_t count = 0;
    ssize_t size;

    for (size_t i = 0; i < context->intact; i++)
        slots[i] = (struct iovec){(void *)frames[i].slot, sizeof *values};
    size = process_vm_readv(tid, &all, 1, slots, context->intact, 0);
    if (size != (ssize_t)all.iov_len)
        return size < 0 && errno == ESRCH ? context->intact : context->roots;
    while (count < context->intact && values[count] == frames[count].slot_value)
        count++;
    return count;
}

void context_check(struct context *context, pid_t tid, uint64_t now_ns)
{
    size_t count = context->intact ? count_intact(context, tid) : 0;

    if (count < context->intact)
        lower_intact(context, count, clock_ns(CLOCK_MONOTONIC));
    for (size_t i = 0; i < count; i++)
        context->frames.items[i].open_until_ns = now_ns;
    context->checked_ns = now_ns;
}

size_t context_count_above(const struct context *context, uint64_t address)
{
    size_t count = context->frames.count;

    while (count && context->frames.items[count - 1].slot <= address)
        count--;
    return count;
}

void context_note_stack_pointer(struct context *context, uint64_t address, uint64_t ns)
{
    size_t count = context_count_above(context, address - 1);

    /* Above them all it is more likely on another stack. */
    if (count && ns > context->found_ns)
        lower_intact(context, count, ns);
}

size_t context_count_lasting(const struct context *context)
{
    size_t count = context->intact;

    while (count && !context->frames.items[count - 1].is_lasting)
        count--;
    return count;
}

static bool has_address(const struct probe_target *function, uint64_t address)
{
    return address - function->symbol.address < function->symbol.size;
}

/* The answer is kept, as it takes a search of all the code. */
static bool is_only_caller(const struct probe_target *caller, const struct probe_target *callee)
{
    struct numbered_binary *binary = callee->binary;
    struct call_span *span = map_get(&binary->call_spans, callee->symbol.address);

    if (caller->binary != binary || !numbered_is_intact(binary))
        return false;
    if (!span) {
        span = map_intern(&binary->call_spans, callee->symbol.address, sizeof *span);
        *span = arch_find_calls_of(&binary->file, callee->symbol.address, callee->symbol.size);
    }
    return has_address(caller, span->first) && has_address(caller, span->last);
}

static bool has_made_call(const struct context_frame *frame, struct call_place place, uint64_t slot)
{
    /* A paired hook is called from inside its function's frame. */
    return frame->target.binary == place.binary && has_address(&frame->target, place.address) &&
           slot < MIN(frame->slot, frame->stack_pointer + PUSHED_BYTES) &&
           (place.is_paired || slot + PUSHED_BYTES >= frame->stack_pointer);
}

size_t context_count_callers(const struct context *context, uint32_t probe, uint64_t slot)
{
    const struct context_frame *frames = context->frames.items;
    size_t lasting = context_count_lasting(context), count = context->frames.count;
    struct call_place place;

    if (count == lasting)
        return count;
    place = probes_call_place(context->probes, probe);
    while (count > lasting && !has_made_call(&frames[count - 1], place, slot))
        count--;
    for (size_t i = count; i > lasting + 1 && frames[i - 1].target.kind == FUNCTION_OTHER; i--)
        if (!is_only_caller(&frames[i - 2].target, &frames[i - 1].target))
            return lasting;
    return count;
}
