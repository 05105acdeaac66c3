/* Adds up block requests by device. A request counts when both its issue and its end were seen. */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_DEVICES_H
#define FTR_UTILS_ANALYSIS_SYSTEM_DEVICES_H

#include "utils/analysis/system/spread.h"
#include "utils/base/map.h"
#include "utils/trace/kernel/event.h"
#include "utils/trace/read/timing.h"

enum block_request_kind { REQUEST_READ, REQUEST_WRITE, REQUEST_OTHER, REQUEST_KINDS };

struct busy_time {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct device_row {
    const struct kernel_symbol *symbol;
    uint64_t requests[REQUEST_KINDS];
    uint64_t bytes[REQUEST_KINDS];
    uint64_t errors;
    uint64_t busy_ns; /* with at least one request in flight */
    struct spread latency;
    struct map in_flight;          /* by sector */
    ARRAY(struct busy_time) spans; /* those that a request in flight may yet overlap */
};

/* All zero is an empty one. */
struct devices {
    ARRAY(struct device_row *) rows;
    struct map by_symbol;
    uint64_t lost_until_ns; /* the end of the last loss */
};

/* Takes every event, whatever its kind. */
void devices_add(struct devices *devices, const struct kernel_event *event, struct window window);
void devices_deinit(struct devices *devices);

#endif
