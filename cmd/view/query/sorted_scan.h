/*
 * Gives a scan's rows in the order of columns that have few values. For a GROUP BY, SQLite would
 * otherwise sort whole records, which takes many times the time and the memory.
 *
 * The first pass packs each row into its group. If they do not all fit the budget, it only measures
 * the groups. Each further pass then hands on the next group's rows as it meets them, and packs as
 * many of the following groups as fit. The budget grows with a long trace, to bound the passes.
 */
#ifndef FTR_CMD_VIEW_QUERY_SORTED_SCAN_H
#define FTR_CMD_VIEW_QUERY_SORTED_SCAN_H

#include "cmd/view/query/scan.h"

struct sort_order {
    struct row_layout layout; /* its keys are the columns to sort by */
    column_set_t descending;
};

enum { SORTING_BYTES = 32 << 20 };

/* Makes the first pass. The scan and the order must outlast it. */
struct sorted_scan *sorted_scan_create(struct scan *scan, const struct sort_order *order,
                                       size_t budget_bytes);
/* Give it the same row each time, as it sets only what has changed. */
bool sorted_scan_next(struct sorted_scan *sorted, struct datum *row);
void sorted_scan_destroy(struct sorted_scan *sorted);

#endif
