/* Two heaps in a diff. A change is new minus old. */
#ifndef FTR_CMD_VIEW_HEAP_HEAP_DIFF_TABLE_H
#define FTR_CMD_VIEW_HEAP_HEAP_DIFF_TABLE_H

#include "cmd/view/heap/heap_table.h"
#include "utils/analysis/diff/heap_change.h"

/* The totals, and at most so many functions. In JSON all of it is under the key "heap". */
void print_heap_changes(const struct result *result, const struct heap_changes *changes,
                        size_t most_rows, bool with_unchanged);

#endif
