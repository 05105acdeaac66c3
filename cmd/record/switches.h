/*
 * The context switches of the program and its descendants, from perf events that need no
 * privileges. There is a ring for each CPU, on the clock of the trace.
 */
#ifndef FTR_CMD_RECORD_SWITCHES_H
#define FTR_CMD_RECORD_SWITCHES_H

#include <linux/perf_event.h>
#include <stdint.h>

#include "utils/base/array.h"
#include "utils/base/error.h"

enum switch_kind { SWITCH_IN, SWITCH_ASLEEP, SWITCH_PREEMPTED };

struct context_switch {
    uint64_t time_ns;
    uint32_t tid;
    enum switch_kind kind;
};
typedef ARRAY(struct context_switch) context_switches_t;

struct switch_ring {
    int descriptor;
    struct perf_event_mmap_page *header;
    size_t size; /* of the data */
    bool was_full;
};

/* All zero is a source of nothing. */
struct switch_source {
    ARRAY(struct switch_ring) rings;
    context_switches_t taken;
    size_t given; /* of those, by the last read */
    uint64_t lost;
};

/* Covers the programs that this thread starts from now on. A filling ring sends SIGIO. */
bool switches_init(struct switch_source *source, struct error *error);
void switches_deinit(struct switch_source *source);

/* How many of `taken` are the switches up to `until_ns`, in order. Each is given once. */
size_t switches_read(struct switch_source *source, uint64_t until_ns);

#endif
