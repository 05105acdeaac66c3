/*
 * Judges the groups of one function's calls, as verdict.h judges functions. A group's time is that
 * of one call, so that it does not change with how many there were. To the tables of a diff and to
 * its gate, each group looks like a pair of functions.
 */
#ifndef FTR_UTILS_ANALYSIS_DIFF_GROUP_VERDICTS_H
#define FTR_UTILS_ANALYSIS_DIFF_GROUP_VERDICTS_H

#include "utils/analysis/diff/verdict.h"
#include "utils/analysis/values/value_groups.h"

struct judged_group {
    const struct value_group *group;
    struct function function; /* the grouped one, with the group's index and label */
    struct change cpu;
    bool is_new;
    bool is_minor; /* it has so little of the function's time that its noise says nothing */
};

struct group_verdicts {
    /* A pair for each group. The `self` of its verdict is the whole time of a call. */
    struct judgement judgement;
    struct run_set sides[SIDES];
    ARRAY(struct judged_group) groups;
};

/* It must stay in place, and the others must outlive it. The caller gives the groups labels. */
void group_verdicts_init(struct group_verdicts *verdicts, const struct judgement *whole,
                         const struct value_groups *groups, const struct function *function);
/* Frees the labels too. */
void group_verdicts_deinit(struct group_verdicts *verdicts);

#endif
