/*
 * Reads a trace's call tree, in bounded memory if the tree has a `most_paths`. A program can have
 * as many paths as calls. Past the bound, the first pass only finds the longest paths, and a second
 * one sums them. So every node's sums are exact, and each node has either all of its children or,
 * if it `has_folded`, none.
 *
 * In a tree that `collapses_recursion`, a call of a function that is on its path already goes back
 * to that node: a > b > a > c becomes a > c. So a total is still the sum of the self times below.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_TREE_READING_H
#define FTR_UTILS_ANALYSIS_PROFILE_TREE_READING_H

#include "utils/analysis/profile/call_tree.h"

/* About 50 MB. */
enum { PATHS_IN_A_VIEW = 1 << 19 };

struct tree_source {
    const struct trace *trace;
    const uint32_t *indexes; /* what catalog_add gave for it */
    const bool *threads;     /* as for a reader */
};

/* In a sum of several traces, a node that `has_folded` has only the others' children. */
void call_tree_add(struct call_tree *tree, struct tree_source source);

/* For another reader of the parts of time. */
/* Keys for block trees: the indexes or, if those are null, the functions. The caller frees them. */
uint32_t *keys_with_kinds(const struct trace *trace, const uint32_t *indexes);
/* For a block's tree with such keys. It takes the kinds off them. */
void call_tree_find_parts(struct call_tree *tree);
/* Notes which parts the trace has not recorded. */
void call_tree_note_runs(struct call_tree *tree, const struct trace *trace);

/* The greatest total of a node that `has_folded`; 0 if there is none. */
uint64_t longest_folded_ns(const struct call_tree *tree);

/* As call_tree_descend and call_tree_invert. If `tree` has folded, they read its source again. */
void find_callees(struct call_tree *callees, const struct call_tree *tree,
                  struct tree_source source, const bool *chosen);
bool find_callers(struct call_tree *callers, const struct call_tree *tree,
                  struct tree_source source, const bool *chosen, double least_share);

#endif
