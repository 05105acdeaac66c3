#include "utils/analysis/profile/compensated_sums.h"

enum { DEEPEST = MOST_UNCHECKED_CALLS };

/* One for each function of the trace. Its size is a power of two. */
struct payer {
    uint64_t *debt;
    uint32_t *open_calls;
    const struct step_cost_row *after_entry; /* null if the loop stops at its calls */
    size_t entry_offset;                     /* of a row that ends at its entry, among those */
    uint64_t self_ns;
    uint64_t total_ns;
    uint64_t calls;
    uint64_t unused;
};

struct compensated_sums {
    struct plain_fold fold;
    struct payer *payers;
    size_t count;
};

struct compensated_frame {
    struct payer *caller;
    uint64_t start_ns; /* on the compensated clock */
    uint64_t real_start_ns;
};

struct clocks {
    uint64_t ns;
    uint64_t real_ns;
    const struct step_cost_row *after_last; /* the rows for the steps that start at the last hook */
};

struct compensated_sums *compensated_sums_create(const struct plain_fold *fold,
                                                 const struct trace *trace, uint64_t *debts)
{
    struct compensated_sums *sums = allocate(1, sizeof *sums);

    sums->fold = *fold;
    sums->count = trace->functions.count;
    sums->payers = allocate(sums->count, sizeof *sums->payers);
    for (size_t id = 0; id < sums->count; id++) {
        const struct folded_function *function = &fold->functions[id];
        size_t hook = function->entry_hook;

        sums->payers[id] = (struct payer){&debts[id], &fold->open_calls[function->index],
                                          function->is_off_cpu ? NULL : fold->costs->rows[hook],
                                          .entry_offset = hook * sizeof(struct step_cost_row)};
    }
    return sums;
}

void compensated_sums_finish(struct compensated_sums *sums)
{
    for (size_t id = 0; id < sums->count; id++) {
        struct function_stats *stats = &sums->fold.rows[sums->fold.functions[id].index];

        stats->calls += sums->payers[id].calls;
        stats->total.sum_ns += sums->payers[id].total_ns;
        stats->self.sum_ns += sums->payers[id].self_ns;
    }
    free(sums->payers);
    free(sums);
}

ALWAYS_INLINE void take_step(struct clocks *clocks, struct payer *payer, size_t row_offset,
                             uint32_t step_ns)
{
    const struct step_cost_row *row = (const void *)((const char *)clocks->after_last + row_offset);
    uint64_t taken_ns = pay_for_step(payer->debt, row->exposed[step_ns], row->most_owed, step_ns);

    clocks->real_ns += step_ns;
    clocks->ns += step_ns - taken_ns;
    payer->self_ns += step_ns - taken_ns;
}

ALWAYS_INLINE const struct step_cost_row *after_return(const struct payer *payer)
{
    return payer->after_entry + MOST_HOOKS;
}

/* Most calls make none, and need no frame. */
ALWAYS_INLINE void take_leaf(struct clocks *clocks, struct payer *leaf, uint32_t step_ns)
{
    uint64_t start_ns = clocks->ns;

    take_step(clocks, leaf, leaf->entry_offset + sizeof(struct step_cost_row), step_ns);
    clocks->after_last = after_return(leaf);
    if (likely(!*leaf->open_calls))
        leaf->total_ns += clocks->ns - start_ns;
    leaf->calls++;
}

/* False if it is malformed. */
static __attribute__((noinline, cold)) bool take_long_step(struct compensated_sums *sums,
                                                           struct call_decoder *decoder,
                                                           struct clocks *clocks,
                                                           struct payer *payer, size_t row_offset)
{
    uint64_t step_ns = plain_long_step_ns(decoder, clocks->real_ns), kept_ns;
    size_t hook = row_offset / sizeof(struct step_cost_row);

    if (step_ns == MAX_TIME_NS)
        return false;
    tell_last_hook(sums->fold.costs, clocks->after_last, &decoder->compensator);
    kept_ns = step_ns - compensate_hook(&decoder->compensator, payer - sums->payers,
                                        sums->fold.costs->kinds[hook / 2], hook % 2, step_ns);
    clocks->real_ns += step_ns;
    clocks->ns += kept_ns;
    payer->self_ns += kept_ns;
    return true;
}

ALWAYS_INLINE bool advance(struct compensated_sums *sums, struct fast_decoder *fast,
                           struct clocks *clocks, struct payer *payer, size_t row_offset,
                           uint32_t step_ns)
{
    struct clocks copy;

    if (likely(step_ns != STEP_ESCAPE)) {
        take_step(clocks, payer, row_offset, step_ns);
        return true;
    }
    /* Through a copy, so that the clocks can stay in registers. */
    copy = *clocks;
    if (!take_long_step(sums, fast->decoder, &copy, payer, row_offset))
        return false;
    *clocks = copy;
    return true;
}

/* The open calls' self times so far have been counted, so the decoder must take them for children.
 */
static void put_back(const struct compensated_sums *sums, struct fast_decoder *fast,
                     const struct compensated_frame *first, const struct compensated_frame *end,
                     const struct payer *innermost, struct clocks clocks)
{
    struct stack_top *top = &fast->top;
    uint64_t since_ns = top->now_ns - top->stalled_ns;

    for (const struct compensated_frame *frame = first; frame < end; frame++) {
        top->end[-1].children_ns += frame->start_ns - since_ns;
        since_ns = frame->start_ns;
        *top->end++ = (struct open_call){
            .start_ns = frame->real_start_ns,
            .stalled_before_ns = frame->real_start_ns - frame->start_ns,
            .function = (frame + 1 < end ? frame[1].caller : innermost) - sums->payers};
    }
    top->end[-1].children_ns += clocks.ns - since_ns;
    top->now_ns = clocks.real_ns;
    top->stalled_ns = clocks.real_ns - clocks.ns;
    tell_last_hook(sums->fold.costs, clocks.after_last, &fast->decoder->compensator);
}

uint64_t compensated_sums_take(struct compensated_sums *sums, struct fast_decoder *fast)
{
    const struct compensator *compensator = &fast->decoder->compensator;
    struct payer *of_run = sums->payers + fast->functions.first;
    struct payer *payer = &sums->payers[fast->top.end[-1].function];
    const uint16_t *operations = fast->operations + fast->count;
    const uint8_t *steps = fast->steps + fast->count;
    const uint32_t function_count = fast->functions.count;
    const ptrdiff_t first = fast->next - fast->count;
    struct clocks clocks = {fast->top.now_ns - fast->top.stalled_ns, fast->top.now_ns,
                            rows_after_last_hook(sums->fold.costs, compensator)};
    struct compensated_frame frames[DEEPEST], *end = frames;
    ptrdiff_t next = first;

    do {
        uint32_t operation = operations[next];

        if (operation != CALL_RETURNED) {
            struct payer *callee;

            if (unlikely(operation - OP_ENTER >= function_count || end == frames + DEEPEST))
                break;
            callee = &of_run[operation - OP_ENTER];
            if (unlikely(!callee->after_entry) ||
                !advance(sums, fast, &clocks, payer, callee->entry_offset, steps[next]))
                break;
            clocks.after_last = callee->after_entry;
            if (next < -1 && operations[next + 1] == CALL_RETURNED &&
                likely(steps[next + 1] != STEP_ESCAPE)) {
                take_leaf(&clocks, callee, steps[++next]);
                continue;
            }
            *end++ = (struct compensated_frame){payer, clocks.ns, clocks.real_ns};
            payer = callee;
            ++*payer->open_calls;
        } else {
            if (unlikely(end == frames) ||
                !advance(sums, fast, &clocks, payer,
                         payer->entry_offset + sizeof(struct step_cost_row), steps[next]))
                break;
            clocks.after_last = after_return(payer);
            end--;
            if (likely(!--*payer->open_calls))
                payer->total_ns += clocks.ns - end->start_ns;
            payer->calls++;
            payer = end->caller;
        }
    } while (++next < 0);

    put_back(sums, fast, frames, end, payer, clocks);
    fast->next += next - first;
    /* Entries less returns is the change in depth. */
    return (next - first - (end - frames)) / 2;
}
