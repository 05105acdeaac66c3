#include "utils/analysis/profile/plain_fold.h"

enum { DEEPEST = 512 };

/* The innermost call keeps its function and sums in registers, and the others keep them here. */
struct plain_frame {
    const struct folded_function *function;
    uint64_t children_ns;
    uint64_t tracer_ps; /* of its children's hooks */
    uint64_t start_ns;  /* on the clock that stands still during stalls */
    uint64_t stalled_before_ns;
};

struct clock {
    uint64_t ns;
    uint64_t stalled_ns;
    struct compensator compensator;
};

/* Gives the calls that are still open to the decoder, which has had the first all along. */
static void put_back(const struct plain_fold *fold, struct fast_decoder *fast,
                     const struct plain_frame *first, const struct plain_frame *last,
                     bool compensates)
{
    struct stack_top *top = &fast->top;

    for (const struct plain_frame *frame = first; frame <= last; frame++) {
        if (frame != first) {
            uint64_t stalled_ns = compensates ? frame->stalled_before_ns : top->stalled_ns;

            *top->end++ = (struct open_call){.start_ns = frame->start_ns + stalled_ns,
                                             .stalled_before_ns = stalled_ns,
                                             .function = frame->function - fold->functions};
        }
        top->end[-1].children_ns = frame->children_ns;
        fold->rows[frame->function->index].tracer_ps += frame->tracer_ps;
    }
}

__attribute__((noinline, cold)) uint64_t plain_long_step_ns(struct call_decoder *decoder,
                                                            uint64_t now_ns)
{
    struct cursor operands = decoder->operands;
    uint64_t step_ns = cursor_varint(&operands);

    if (operands.failed || step_ns >= MAX_TIME_NS || now_ns + step_ns > decoder->end_ns)
        return MAX_TIME_NS;
    decoder->operands = operands;
    return step_ns;
}

/* Where a step in `payer` ends. */
struct hook {
    uint32_t payer;
    uint32_t kind;
    bool returns;
};

ALWAYS_INLINE bool advance(struct clock *clock, struct call_decoder *decoder, uint64_t step_ns,
                           bool compensates, struct hook hook)
{
    uint64_t taken_ns = 0;

    if (unlikely(step_ns == STEP_ESCAPE) &&
        (step_ns = plain_long_step_ns(decoder, clock->ns + clock->stalled_ns)) == MAX_TIME_NS)
        return false;
    if (compensates)
        taken_ns =
            compensate_hook(&clock->compensator, hook.payer, hook.kind, hook.returns, step_ns);
    clock->stalled_ns += taken_ns;
    clock->ns += step_ns - taken_ns;
    return true;
}

ALWAYS_INLINE uint64_t take_calls(const struct plain_fold *fold, struct fast_decoder *fast,
                                  enum stats_detail detail, bool compensates)
{
    const struct folded_function *all = fold->functions, *of_run = all + fast->functions.first;
    const struct folded_function *function = &all[fast->top.end[-1].function];
    const uint16_t *operations = fast->operations + fast->count;
    const uint8_t *steps = fast->steps + fast->count;
    const uint32_t function_count = fast->functions.count;
    const ptrdiff_t first = fast->next - fast->count;
    struct function_stats *rows = fold->rows;
    uint32_t *open_calls = fold->open_calls;
    struct clock clock = {fast->top.now_ns - fast->top.stalled_ns, fast->top.stalled_ns,
                          fast->decoder->compensator};
    uint64_t children_ns = fast->top.end[-1].children_ns, tracer_ps = 0;
    struct plain_frame frames[DEEPEST], *top = frames;
    ptrdiff_t next = first;

    do {
        uint32_t operation = operations[next];

        if (operation != CALL_RETURNED) {
            const struct folded_function *callee;

            if (unlikely(operation - OP_ENTER >= function_count || top == &frames[DEEPEST - 1]))
                break;
            callee = &of_run[operation - OP_ENTER];
            if (unlikely(callee->is_off_cpu) ||
                !advance(&clock, fast->decoder, steps[next], compensates,
                         (struct hook){function - all, callee->kind, false}))
                break;
            top->function = function;
            top->children_ns = children_ns;
            top->tracer_ps = tracer_ps;
            (++top)->start_ns = clock.ns;
            if (compensates)
                top->stalled_before_ns = clock.stalled_ns;
            function = callee;
            children_ns = tracer_ps = 0;
            open_calls[callee->index]++;
        } else {
            struct function_stats *stats = &rows[function->index];
            uint64_t total_ns;

            if (unlikely(top == frames) ||
                !advance(&clock, fast->decoder, steps[next], compensates,
                         (struct hook){function - all, function->kind, true}))
                break;
            total_ns = clock.ns - top--->start_ns;
            if (--open_calls[function->index])
                stats->total_correction_ns -= total_ns;
            stats->tracer_ps += tracer_ps + function->inside_ps;
            stats_add_call(stats, total_ns, total_ns - children_ns, detail);
            children_ns = top->children_ns + total_ns;
            tracer_ps = top->tracer_ps + function->outside_ps;
            function = top->function;
        }
    } while (++next < 0);

    top->function = function;
    top->children_ns = children_ns;
    top->tracer_ps = tracer_ps;
    put_back(fold, fast, frames, top, compensates);
    fast->next += next - first;
    fast->top.now_ns = clock.ns + clock.stalled_ns;
    fast->top.stalled_ns = clock.stalled_ns;
    if (compensates)
        fast->decoder->compensator = clock.compensator;
    /* Entries less returns is the change in depth. */
    return (next - first - (top - frames)) / 2;
}

/* A copy of the loop for each case, so that none pays for the others. */
#define VARIANT(name, detail, compensates)                                                         \
    static __attribute__((noinline)) uint64_t name(const struct plain_fold *fold,                  \
                                                   struct fast_decoder *fast)                      \
    {                                                                                              \
        return take_calls(fold, fast, detail, compensates);                                        \
    }

VARIANT(take_sums, DETAIL_SUMS, false)
VARIANT(take_spread, DETAIL_SPREAD, false)
VARIANT(take_percentiles, DETAIL_PERCENTILES, false)
VARIANT(take_compensated, fold->detail, true)

uint64_t fold_plain_calls(const struct plain_fold *fold, struct fast_decoder *fast)
{
    if (fast->compensates)
        return take_compensated(fold, fast);
    if (fold->detail == DETAIL_SUMS)
        return take_sums(fold, fast);
    return fold->detail == DETAIL_SPREAD ? take_spread(fold, fast) : take_percentiles(fold, fast);
}
