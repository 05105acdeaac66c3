/* Why one call was slow: the answer in a sentence, and then the evidence. */
#ifndef FTR_CMD_VIEW_EXPLAIN_EXPLANATION_H
#define FTR_CMD_VIEW_EXPLAIN_EXPLANATION_H

#include "cmd/view/table/json.h"
#include "utils/analysis/explain/cause.h"
#include "utils/analysis/explain/wait_chain.h"

struct explanation {
    const struct slow_calls *calls; /* compared already */
    const struct catalog *catalog;
    const struct function *function;
    size_t rank;   /* of the compared call, from 0 */
    size_t listed; /* how many of the slowest to list */
    struct cause cause;
    struct cause other_cause; /* if that is pre-emption, and much is left without it */
    struct wait_chain *chain; /* the caller may set it, and then destroys it */
};

/* Compares the call of this rank, which slow_calls_find has found. */
struct explanation explain_call(struct slow_calls *calls, const struct catalog *catalog,
                                size_t rank, size_t most_listed);
void print_explanation(const struct output *output, enum format format,
                       const struct explanation *explanation, struct completeness completeness);

/* Its run has no time off the CPU. */
bool slow_call_lacks_switches(const struct explanation *explanation, const struct slow_call *slow);

/* The sentence. The caller frees it. */
char *answer_text(const struct explanation *explanation);
/* Why a call is left out that started earlier, and what to do. */
const char *left_out_reason(const struct slow_calls *calls);
/* The function of a node of the compared tree. */
const struct function *explained_function(const struct explanation *explanation, uint32_t node);

#endif
