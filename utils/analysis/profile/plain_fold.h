/*
 * The profile's hot loop: calls of ordinary functions that are entered and return with nothing
 * unusual in between. All else is left to the decoder, which it leaves as if it had read them.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_PLAIN_FOLD_H
#define FTR_UTILS_ANALYSIS_PROFILE_PLAIN_FOLD_H

#include "utils/analysis/profile/call_tree.h"
#include "utils/analysis/profile/stats.h"
#include "utils/analysis/profile/step_costs.h"
#include "utils/trace/read/decoder.h"

/* What is needed of a function of the trace. */
struct folded_function {
    uint32_t index;
    uint16_t kind;
    bool is_off_cpu;
    uint8_t entry_hook; /* in the step costs */
    uint32_t inside_ps;
    uint32_t outside_ps;
};

/* `indexes` is what catalog_add gave for the trace. The caller frees the result. */
struct folded_function *describe_folded_functions(const struct trace *trace,
                                                  const uint32_t *indexes);

struct plain_fold {
    const struct folded_function *functions;
    struct function_stats *rows;
    uint32_t *open_calls; /* of each row, for recursion */
    enum stats_detail detail;
    const struct step_costs *costs; /* of the block's run; null unless times are compensated */
    struct block_tree *paths;       /* null if it is not wanted */
};

/* Whether the next event is an entry inside another call, which is where the loop can start. */
ALWAYS_INLINE bool plain_fold_can_start(const struct fast_decoder *fast)
{
    return fast->next < fast->count && fast->operations[fast->next] >= OP_ENTER &&
           fast->top.end != fast->top.first &&
           fast->stack_limit - fast->top.end >= MOST_UNCHECKED_CALLS;
}

/* Takes a step from the operands. MAX_TIME_NS if it is malformed, which is left to the decoder. */
uint64_t plain_long_step_ns(struct call_decoder *decoder, uint64_t now_ns);

/* Returns how many calls it has added to the rows. */
uint64_t fold_plain_calls(const struct plain_fold *fold, struct fast_decoder *fast);

#endif
