/*
 * Pairs the functions of two builds. Addresses, build folders, library versions and the program's
 * own name may all differ. Where two functions could both be the match, the one whose path agrees
 * further is taken.
 */
#ifndef FTR_UTILS_ANALYSIS_DIFF_MATCH_H
#define FTR_UTILS_ANALYSIS_DIFF_MATCH_H

#include "utils/catalog/catalog.h"

enum side { OLD, NEW, SIDES };

/* One of the two may be null. */
struct function_pair {
    struct function *sides[SIDES];
};
typedef ARRAY(struct function_pair) function_pairs_t;

/* Every function is in exactly one pair. The catalogs should merge clones. */
void match_functions(const struct catalog *old, const struct catalog *new, function_pairs_t *pairs);

/* Names every function, with labels that tell the pairs apart. */
void name_pairs(const function_pairs_t *pairs, enum name_style style);

/* The number of the pair that each function of a side is in, by its index. The caller frees it. */
uint32_t *pairs_by_function(const function_pairs_t *pairs, enum side side);

static inline struct function *pair_function(const struct function_pair *pair)
{
    return pair->sides[NEW] ? pair->sides[NEW] : pair->sides[OLD];
}

/* Whether samples have given it its self time, on either side. */
static inline bool is_estimated(const struct function_pair *pair)
{
    return (pair->sides[OLD] && pair->sides[OLD]->sample_ns) ||
           (pair->sides[NEW] && pair->sides[NEW]->sample_ns);
}

#endif
