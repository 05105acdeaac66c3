/* A recording's processes and threads, from task.txt, the sid-*.map and the perf-cpu*.dat files. */
#ifndef FTR_UTILS_IMPORT_UFTRACE_HISTORY_H
#define FTR_UTILS_IMPORT_UFTRACE_HISTORY_H

#include "utils/import/foreign_file.h"
#include "utils/import/tasks.h"
#include "utils/import/uftrace/modules.h"

/* All zero is an empty one. A mapping's file is a struct uftrace_module. */
struct uftrace_history {
    struct spaces spaces;
    struct tasks tasks;
    ARRAY(uint32_t) tids; /* of task.txt, in the order of their starts; one may come again */
    ARRAY(struct foreign_file) perf_files;
    perf_records_t perf_records; /* of those, in the order of time */
    uint64_t start_ns;
    bool is_damaged;
};

bool uftrace_history_read(struct uftrace_history *history, struct uftrace_modules *modules,
                          struct error *error);
void uftrace_history_deinit(struct uftrace_history *history);

#endif
