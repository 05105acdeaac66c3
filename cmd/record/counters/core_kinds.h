/* The kinds of core of a hybrid processor. Each has a PMU, which counts only on its own CPUs. */
#ifndef FTR_CMD_RECORD_COUNTERS_CORE_KINDS_H
#define FTR_CMD_RECORD_COUNTERS_CORE_KINDS_H

#include "cmd/record/host/cpu_list.h"
#include "libmcount/abi/counters.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct core_kind {
    uint16_t pmu; /* its type, for perf_event_open */
    struct cpu_list cpus;
};

struct core_kinds {
    size_t count; /* 0 unless the processor is hybrid */
    struct core_kind all[MAX_CORE_KINDS];
};

void core_kinds_find(struct core_kinds *kinds, const char *pmu_folder);

#endif
