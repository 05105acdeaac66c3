/*
 * What changed between the heaps of two traces, in all and by function. A program that does the
 * same work makes the same allocations, so there is no noise to judge.
 */
#ifndef FTR_UTILS_ANALYSIS_DIFF_HEAP_CHANGE_H
#define FTR_UTILS_ANALYSIS_DIFF_HEAP_CHANGE_H

#include "utils/analysis/diff/match.h"
#include "utils/analysis/heap/heap_rows.h"

/* Averages over a side's runs; the bytes at the peak are those of its highest. */
struct heap_change {
    const struct function_pair *pair; /* null for the whole program */
    bool is_on[SIDES];
    long double values[SIDES][HEAP_MEASURES];
};

struct heap_changes {
    struct heap_profile sides[SIDES];
    function_pairs_t pairs;
    struct heap_change total;
    ARRAY(struct heap_change) functions;
    const char *lacking; /* a -F that matches nothing in the new trace, or null */
};

void heap_changes_init(struct heap_changes *changes, const struct trace *traces,
                       struct filters *filters, enum name_style names);
void heap_changes_deinit(struct heap_changes *changes);
/* The largest change first, up or down. The keys are as for heap_rows. */
void heap_changes_sort(struct heap_changes *changes, const enum heap_measure *keys);

static inline long double heap_change_of(const struct heap_change *change,
                                         enum heap_measure measure)
{
    return change->values[NEW][measure] - change->values[OLD][measure];
}

bool heap_has_changed(const struct heap_change *change);

#endif
