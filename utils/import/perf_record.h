/* The kernel's perf records (see linux/perf_event.h), as perf and uftrace both save them. */
#ifndef FTR_UTILS_IMPORT_PERF_RECORD_H
#define FTR_UTILS_IMPORT_PERF_RECORD_H

#include <linux/perf_event.h>

#include "utils/base/bytes.h"

#define NO_CPU UINT32_MAX

struct perf_record {
    uint16_t type;
    uint16_t misc;
    /* From the sample_id at its end, as far as it has one. */
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
    uint64_t time_ns;
    struct cursor body;
};
typedef ARRAY(struct perf_record) perf_records_t;

/* False at the end. A malformed record also fails the cursor. */
bool perf_record_read(struct cursor *records, struct perf_record *record);
/* Takes the sample_id off the end of the body. */
void perf_record_identify(struct perf_record *record, uint64_t sample_type);
/* By time, and then as they are in the file. */
void perf_records_sort(perf_records_t *records);

#endif
