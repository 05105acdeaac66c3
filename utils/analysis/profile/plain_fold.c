#include "utils/analysis/profile/plain_fold.h"

enum { DEEPEST = MOST_UNCHECKED_CALLS, PENDING_CALLS = 512 };

/* The innermost call keeps its function and sums in registers, and the others keep them here. */
struct plain_frame {
    const struct folded_function *function;
    uint64_t children_ns;
    uint64_t tracer_ps; /* of its children's hooks */
    uint64_t start_ns;  /* on the clock that stands still during stalls */
    uint64_t stalled_before_ns;
};

/* Under compensation a call's time is known late, and the next loads would wait for its stores. */
struct pending_call {
    struct function_stats *stats;
    uint64_t total_ns;
    uint64_t self_ns;
};

struct clock {
    uint64_t ns;
    uint64_t stalled_ns;
    const struct step_cost_row *after_last;
    uint64_t *debts;
};

struct folded_function *describe_folded_functions(const struct trace *trace,
                                                  const uint32_t *indexes)
{
    struct folded_function *functions = allocate(trace->functions.count, sizeof *functions);

    array_for_each(run, &trace->runs) {
        uint8_t classes[FUNCTION_KINDS];

        classify_costs(run, classes);
        for (uint32_t i = 0; i < run->functions.count; i++) {
            uint32_t id = run->functions.first + i, kind = trace->functions.items[id].kind;
            struct hook_cost cost =
                trace->timing.compensate ? (struct hook_cost){0} : run->hook_costs[kind];

            functions[id] =
                (struct folded_function){indexes[id],      kind,
                                         is_off_cpu(kind), 2 * (classes[kind] % MOST_COST_CLASSES),
                                         cost.inside_ps,   cost.outside_ps};
        }
    }
    return functions;
}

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
        if (!compensates)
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

static __attribute__((noinline, cold)) uint64_t
compensate_long_step(const struct plain_fold *fold, struct call_decoder *decoder,
                     const struct step_cost_row *after_last, size_t payer, unsigned hook,
                     uint64_t step_ns)
{
    tell_last_hook(fold->costs, after_last, &decoder->compensator);
    return compensate_hook(&decoder->compensator, payer, fold->costs->kinds[hook / 2], hook % 2,
                           step_ns);
}

/* A step in `payer` that ends at `hook`. */
struct step {
    uint64_t ns;
    size_t payer;
    unsigned hook;
};

ALWAYS_INLINE bool advance(const struct plain_fold *fold, struct clock *clock,
                           struct call_decoder *decoder, bool compensates, struct step step)
{
    uint64_t taken_ns = 0;

    if (unlikely(step.ns == STEP_ESCAPE)) {
        step.ns = plain_long_step_ns(decoder, clock->ns + clock->stalled_ns);
        if (step.ns == MAX_TIME_NS)
            return false;
        if (compensates)
            taken_ns = compensate_long_step(fold, decoder, clock->after_last, step.payer, step.hook,
                                            step.ns);
    } else if (compensates) {
        const struct step_cost_row *row = &clock->after_last[step.hook];

        taken_ns =
            pay_for_step(&clock->debts[step.payer], row->exposed[step.ns], row->most_owed, step.ns);
    }
    if (compensates)
        clock->after_last = fold->costs->rows[step.hook];
    clock->stalled_ns += taken_ns;
    clock->ns += step.ns - taken_ns;
    return true;
}

static __attribute__((noinline)) void add_pending(const struct pending_call *call,
                                                  const struct pending_call *end,
                                                  enum stats_detail detail)
{
    for (; call < end; call++)
        stats_add_call(call->stats, call->total_ns, call->self_ns, detail);
}

/* Returns the new end. */
ALWAYS_INLINE struct pending_call *put_off(struct pending_call *first, struct pending_call *end,
                                           enum stats_detail detail, struct pending_call call)
{
    *end++ = call;
    if (likely(end != first + PENDING_CALLS))
        return end;
    add_pending(first, end, detail);
    return first;
}

ALWAYS_INLINE uint64_t take_calls(const struct plain_fold *fold, struct fast_decoder *fast,
                                  enum stats_detail detail, bool compensates, bool has_paths)
{
    const struct folded_function *all = fold->functions, *of_run = all + fast->functions.first;
    const struct folded_function *function = &all[fast->top.end[-1].function];
    const uint16_t *operations = fast->operations + fast->count;
    const uint8_t *steps = fast->steps + fast->count;
    const uint32_t function_count = fast->functions.count;
    const ptrdiff_t first = fast->next - fast->count;
    struct function_stats *rows = fold->rows;
    uint32_t *open_calls = fold->open_calls;
    struct clock clock = {
        fast->top.now_ns - fast->top.stalled_ns, fast->top.stalled_ns,
        compensates ? rows_after_last_hook(fold->costs, &fast->decoder->compensator) : NULL,
        fast->decoder->compensator.debts};
    struct call_tree *tree = has_paths ? &fold->paths->tree : NULL;
    uint32_t node = has_paths ? fold->paths->node : 0;
    uint64_t children_ns = fast->top.end[-1].children_ns, tracer_ps = 0;
    struct plain_frame frames[DEEPEST], *top = frames;
    struct pending_call pending[PENDING_CALLS], *pending_end = pending;
    ptrdiff_t next = first;

    do {
        uint32_t operation = operations[next];

        if (operation != CALL_RETURNED) {
            const struct folded_function *callee;

            if (unlikely(operation - OP_ENTER >= function_count || top == &frames[DEEPEST - 1]))
                break;
            callee = &of_run[operation - OP_ENTER];
            if (unlikely(callee->is_off_cpu) ||
                !advance(fold, &clock, fast->decoder, compensates,
                         (struct step){steps[next], function - all, callee->entry_hook}))
                break;
            /* Most calls make none, and need no frame. */
            if (compensates && next < -1 && operations[next + 1] == CALL_RETURNED &&
                likely(steps[next + 1] != STEP_ESCAPE)) {
                uint64_t start_ns = clock.ns, total_ns;

                advance(fold, &clock, fast->decoder, true,
                        (struct step){steps[++next], callee - all, callee->entry_hook + 1});
                total_ns = clock.ns - start_ns;
                if (unlikely(open_calls[callee->index]))
                    rows[callee->index].total_correction_ns -= total_ns;
                pending_end =
                    put_off(pending, pending_end, detail,
                            (struct pending_call){&rows[callee->index], total_ns, total_ns});
                if (has_paths)
                    call_tree_leave(tree, call_tree_child(tree, node, callee->index),
                                    (struct tree_sums){1, total_ns, total_ns});
                children_ns += total_ns;
                continue;
            }
            top->function = function;
            top->children_ns = children_ns;
            if (!compensates)
                top->tracer_ps = tracer_ps;
            (++top)->start_ns = clock.ns;
            if (compensates)
                top->stalled_before_ns = clock.stalled_ns;
            function = callee;
            children_ns = tracer_ps = 0;
            open_calls[callee->index]++;
            if (has_paths)
                node = call_tree_child(tree, node, callee->index);
        } else {
            struct function_stats *stats = &rows[function->index];
            uint64_t total_ns;

            if (unlikely(top == frames) ||
                !advance(fold, &clock, fast->decoder, compensates,
                         (struct step){steps[next], function - all, function->entry_hook + 1}))
                break;
            total_ns = clock.ns - top--->start_ns;
            if (--open_calls[function->index])
                stats->total_correction_ns -= total_ns;
            if (compensates)
                pending_end =
                    put_off(pending, pending_end, detail,
                            (struct pending_call){stats, total_ns, total_ns - children_ns});
            else
                stats_add_call(stats, total_ns, total_ns - children_ns, detail);
            if (has_paths)
                node = call_tree_leave(tree, node,
                                       (struct tree_sums){1, total_ns, total_ns - children_ns});
            children_ns = top->children_ns + total_ns;
            if (!compensates) {
                stats->tracer_ps += tracer_ps + function->inside_ps;
                tracer_ps = top->tracer_ps + function->outside_ps;
            }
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
    if (compensates) {
        add_pending(pending, pending_end, detail);
        tell_last_hook(fold->costs, clock.after_last, &fast->decoder->compensator);
    }
    if (has_paths)
        fold->paths->node = node;
    /* Entries less returns is the change in depth. */
    return (next - first - (top - frames)) / 2;
}

/* A copy of the loop for each case, so that none pays for the others. */
#define VARIANT(name, detail, compensates, has_paths)                                              \
    static __attribute__((noinline)) uint64_t name(const struct plain_fold *fold,                  \
                                                   struct fast_decoder *fast)                      \
    {                                                                                              \
        return take_calls(fold, fast, detail, compensates, has_paths);                             \
    }

VARIANT(take_sums, DETAIL_SUMS, false, false)
VARIANT(take_spread, DETAIL_SPREAD, false, false)
VARIANT(take_percentiles, DETAIL_PERCENTILES, false, false)
VARIANT(take_compensated, fold->detail, true, false)
VARIANT(take_paths, fold->detail, false, true)
VARIANT(take_compensated_paths, fold->detail, true, true)

uint64_t fold_plain_calls(const struct plain_fold *fold, struct fast_decoder *fast)
{
    if (fold->paths)
        return fast->compensates ? take_compensated_paths(fold, fast) : take_paths(fold, fast);
    if (fast->compensates)
        return take_compensated(fold, fast);
    if (fold->detail == DETAIL_SUMS)
        return take_sums(fold, fast);
    return fold->detail == DETAIL_SPREAD ? take_spread(fold, fast) : take_percentiles(fold, fast);
}
