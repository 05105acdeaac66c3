/* Turns the records of perf's rings into kernel events. They must come in the order of time. */
#ifndef FTR_CMD_RECORD_KERNEL_PERF_RECORDS_H
#define FTR_CMD_RECORD_KERNEL_PERF_RECORDS_H

#include "cmd/record/kernel/cpu_shares.h"
#include "cmd/record/kernel/perf_rings.h"
#include "cmd/record/kernel/threads.h"
#include "cmd/record/kernel/tracepoints.h"

enum { MOST_HELPERS = 256 };

/* It is ready when it has its lock, and the rest is zero. */
struct perf_decoder {
    bool is_system_wide;
    bool was_throttled;
    bool wants_sites;
    struct kernel_names names;
    struct known_threads threads;
    struct cpu_shares shares;
    ARRAY(struct kernel_thread) running; /* by CPU: only the ids */
    struct map own_requests;             /* the program's, to block devices */
    uint32_t ended_tid;                  /* to forget, once its last event has been used */
    bytes_t fields;
    struct kernel_symbol *stack[MOST_STACK_FRAMES];
    uint32_t stack_sites[MOST_STACK_FRAMES];
    struct sites sites;
    /* The latest of the runtime's helper threads, until their start is decoded. Leaving must need
     * no memory. */
    pthread_mutex_t *helpers_lock;
    uint32_t helpers[MOST_HELPERS];
    size_t helper_count;
};

/* What an event must ask for, for its samples to be decoded. */
struct perf_event_attr sample_attributes(const struct sample_meaning *meaning);

/* Fills in all but the time. False if it is no event. The result lasts until the next call. */
bool perf_decode(struct perf_decoder *decoder, struct perf_rings *rings, struct perf_ring *ring,
                 const struct perf_event_header *record, struct kernel_event *event);
void perf_decoder_deinit(struct perf_decoder *decoder);

#endif
