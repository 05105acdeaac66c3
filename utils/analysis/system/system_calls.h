/* Adds up system calls by name, for each thread or for all. Those of ftr's runtime are left out. */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_SYSTEM_CALLS_H
#define FTR_UTILS_ANALYSIS_SYSTEM_SYSTEM_CALLS_H

#include "utils/analysis/system/modes.h"

struct error_count {
    int code;
    uint64_t count;
};

struct system_call_row {
    const struct kernel_symbol *symbol;
    uint32_t task; /* its serial, or 0 for all */
    uint64_t calls;
    uint64_t errors;
    ARRAY(struct error_count) codes; /* the most frequent first */
    struct spread time;              /* of the calls that no loss has touched */
    uint64_t total_ns;               /* in the window; the sum of the next four */
    uint64_t running_ns;
    uint64_t interrupted_ns;
    uint64_t preempted_ns;
    uint64_t asleep_ns;
};

/* All zero is an empty one. */
struct system_call_totals {
    ARRAY(struct system_call_row *) rows;
    struct map by_key;
};

void system_calls_add(struct system_call_totals *calls, uint32_t task,
                      const struct mode_frame *frame, uint64_t end_ns, struct window window);
void system_calls_deinit(struct system_call_totals *calls);

#endif
