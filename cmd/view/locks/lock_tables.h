/* The result of `ftr locks`. */
#ifndef FTR_CMD_VIEW_LOCKS_LOCK_TABLES_H
#define FTR_CMD_VIEW_LOCKS_LOCK_TABLES_H

#include "cmd/view/table/json.h"
#include "utils/analysis/locks/summary.h"

struct lock_request {
    size_t most_rows; /* 0 for the usual number */
    bool shows_all;
};

void print_locks(const struct result *result, const struct lock_summary *summary,
                 struct lock_request request);
/* The deadlocks, and the other threads that had long been waiting for a lock at the end. */
void print_blocked_threads(const struct result *result, const struct lock_summary *summary);

#endif
