/* Which kernel events the user has asked for, beyond the default switches and tasks. */
#ifndef FTR_CMD_RECORD_KERNEL_REQUEST_H
#define FTR_CMD_RECORD_KERNEL_REQUEST_H

#include <stdint.h>
#include <sys/types.h>

#include "utils/base/text.h"

enum category {
    CATEGORY_SYSCALL = 1 << 0,
    CATEGORY_FAULT = 1 << 1,
    CATEGORY_WAKEUP = 1 << 2,
    CATEGORY_IRQ = 1 << 3,
    CATEGORY_SOFTIRQ = 1 << 4,
    CATEGORY_TASKLET = 1 << 5,
    CATEGORY_TIMER = 1 << 6,
    CATEGORY_WORKQUEUE = 1 << 7,
    CATEGORY_BLOCK = 1 << 8,
    CATEGORY_NET = 1 << 9,
    BOTTOM_HALVES = CATEGORY_SOFTIRQ | CATEGORY_TASKLET | CATEGORY_TIMER,
    /* They happen while other tasks run, so they are taken from the whole CPU and filtered. */
    CPU_WIDE_CATEGORIES = CATEGORY_WAKEUP | CATEGORY_BLOCK,
};

struct category_row {
    const char *name;
    uint32_t categories; /* several for a group */
    const char *summary;
    const char *kernel_option; /* that its tracepoints need */
};
/* Ends with a null name. */
extern const struct category_row category_rows[];

static inline bool is_group(const struct category_row *row)
{
    return __builtin_popcount(row->categories) > 1;
}

struct kernel_request {
    uint32_t categories;
    texts_t tracepoints; /* subsystem:name, which may be a glob */
    bool system_wide;
    uint64_t sample_hz;
    bool implies_samples; /* --profile wants them, with no kernel frames, but can do without */
    bool wants_sites;     /* the lines and the inlined functions of samples */
    uint64_t function_depth;
    uint64_t buffer_size; /* for each CPU; 0 for the default */
    bool is_for_ring;     /* kernel blocks are written only at snapshots, and not by default */
    bool has_share_timer; /* see cpu_shares.h; only if nothing else is asked for */
    pid_t pid;            /* of the process that runs already, or 0 */
    bool takes_children;  /* that it has already */
};

/* Adds "syscall", "bh" or "sched:sched_switch". */
bool kernel_request_add(struct kernel_request *request, const char *item, struct error *error);

static inline bool kernel_request_is_empty(const struct kernel_request *request)
{
    return !request->categories && !request->tracepoints.count && !request->system_wide &&
           !request->sample_hz;
}

#endif
