/* Finds the chain of callers through which most of a function's change came. */
#ifndef FTR_UTILS_ANALYSIS_DIFF_CHANGE_PATH_H
#define FTR_UTILS_ANALYSIS_DIFF_CHANGE_PATH_H

#include "utils/analysis/diff/verdict.h"
#include "utils/analysis/profile/call_tree.h"

enum { LONGEST_CHANGE_PATH = 4 };

struct change_path {
    size_t callers[LONGEST_CHANGE_PATH]; /* pairs, innermost first */
    size_t count;
    bool is_whole; /* it starts at an outermost call */
    double share;  /* of the change, up to 1 */
};

/*
 * The call trees of both sides. Their functions are the judgement's pairs. Pre-emption is noise to
 * the verdict, so it has no time here, and the number after the last pair's.
 */
struct change_trees {
    const struct judgement *judgement;
    struct call_tree trees[SIDES];
};

void change_trees_init(struct change_trees *trees, const struct judgement *judgement,
                       const struct trace *traces);
void change_trees_deinit(struct change_trees *trees);

/* Of the change in a pair's calls, or else in its self time. */
struct change_path find_change_path(const struct change_trees *trees, size_t pair, bool by_calls);
/* Among a pair's own calls and those below it, function by function. */
struct call_turnover find_turnover(const struct change_trees *trees, size_t pair);

#endif
