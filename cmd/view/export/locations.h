/*
 * Call paths by line. A *location* is a function with the lines at which it runs or makes a call.
 * The first locations are the catalog's functions, for what is on no line in particular.
 */
#ifndef FTR_CMD_VIEW_EXPORT_LOCATIONS_H
#define FTR_CMD_VIEW_EXPORT_LOCATIONS_H

#include "cmd/view/export/export.h"
#include "utils/analysis/profile/site_tree.h"

struct location {
    uint32_t function;
    struct source_lines lines; /* none if they are not known */
    uint64_t self_ns;
};

struct locations {
    const struct export_job *job;
    ARRAY(struct location) all;
    ARRAY(uint32_t) functions; /* of each of those */
    /* By function: the calls that are on no path, as some of that function's were only counted. */
    uint64_t *counts;
    struct site_keys keys;
    struct last_location *last; /* by key */
    struct rb_tree by_lines;
    struct site_entry *heap_lines; /* by path */
    bool has_call_sites;
    bool is_profile;
};

void locations_init(struct locations *locations, const struct export_job *job);
/* Instead of that, for the heap. Returns the location of each path's end, for the caller to free.
 */
uint32_t *locate_heap_paths(struct locations *locations, const struct export_job *job);
void locations_deinit(struct locations *locations);

/* Makes a tree of locations, without totals, from one of site keys. It adds to the sums above. */
void locate_tree(struct locations *locations, struct call_tree *tree);

/* Of a location that has no lines: the function's first, or 0 where that would mislead. */
uint64_t location_plain_line(const struct locations *locations, uint32_t index);

#endif
