/*
 * Call trees that tell call sites apart. A node's `function` is then a *key*. The first keys are
 * the trace's functions, for calls with no site and for the sites of samples, and each call site
 * has a further one. The trace must show its sites.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_SITE_TREE_H
#define FTR_UTILS_ANALYSIS_PROFILE_SITE_TREE_H

#include "utils/analysis/profile/call_tree.h"
#include "utils/catalog/places.h"

struct site_key {
    uint32_t function; /* its index in the catalog */
    bool is_sample;    /* the node is no call, but says where its parent was */
    struct place place;
};

struct site_keys {
    const struct trace *trace;
    ARRAY(struct site_key) all;
    struct id_range *by_function; /* of the trace: the keys of its sites */
};

/* `indexes` is what catalog_add gave for the trace. */
void site_keys_init(struct site_keys *keys, const struct trace *trace, const uint32_t *indexes);
void site_keys_deinit(struct site_keys *keys);

/* As read_block_trees. `plain_keys` is for the calls with no site; if null, their functions are. */
void read_site_trees(const struct site_keys *keys, const uint32_t *plain_keys,
                     struct tree_sink sink);

/*
 * Adds to an inverted tree, whose functions are the catalog's. Under each chosen function come the
 * places that call it, as new rows, and under a place in inlined code come those that it is inlined
 * at. As in call_tree_invert, nested calls count once. `chosen` has a flag for each function so
 * far.
 */
void add_calling_sites(struct call_tree *sites, struct catalog *catalog, const struct trace *trace,
                       const uint32_t *indexes, const bool *chosen);

#endif
