/*
 * perf's rings, one for each CPU that is present, on the clock of the trace. Each belongs to an
 * event that reports switches and tasks; other events are attached to it. An event is either the
 * whole CPU's, or follows the programs that this thread starts, from their exec, or follows threads
 * that run already (running.h).
 */
#ifndef FTR_CMD_RECORD_KERNEL_PERF_RINGS_H
#define FTR_CMD_RECORD_KERNEL_PERF_RINGS_H

#include <linux/perf_event.h>
#include <pthread.h>

#include "cmd/record/host/cpu_list.h"
#include "utils/base/bytes.h"
#include "utils/base/error.h"
#include "utils/base/map.h"

enum sample_source {
    FROM_TRACEPOINT,
    FROM_FAULT,
    FROM_MINOR_FAULT,
    FROM_MAJOR_FAULT,
    FROM_TIMER,
    FROM_SHARE_TIMER,
    FROM_SWITCHES, /* and tasks and mappings, of a thread that ran already; it has no samples */
};

/* What the samples of an attached event mean. */
struct sample_meaning {
    enum sample_source source;
    struct tracepoint *tracepoint;
    uint32_t place; /* in a running thread's set of events, from 1; else 0 */
};

/* An event that each running thread gets on each CPU. */
struct wanted_event {
    struct perf_event_attr attributes;
    struct sample_meaning meaning;
};

/* A larger ring in ordinary memory, to which records are moved. They keep their positions. */
struct perf_backlog {
    pthread_mutex_t lock;
    size_t size; /* a power of two */
    uint64_t tail;
    uint64_t head;
    uint64_t full_at; /* as the ring's, until the reader takes it over */
    size_t largest_record;
    uint8_t bytes[];
};

struct perf_ring {
    int descriptor;
    uint32_t cpu;
    struct perf_event_mmap_page *header;
    size_t size;                  /* of the data */
    struct perf_backlog *backlog; /* if there is one, the records are read from it */
    uint64_t tail;
    uint64_t head;
    uint64_t full_at; /* the head when it last had no room, until that is reported; else 0 */
    uint64_t last_ns;
    size_t largest_record;
    bool has_ids;  /* each record that is no sample ends with its event's id */
    bool was_full; /* a loss has been reported, and the kernel has yet to say how large */
};

/* All zero has no rings. */
struct perf_rings {
    ARRAY(struct perf_ring) all;
    struct cpu_list cpus; /* that were present at the start */
    ARRAY(int) attached;
    ARRAY(int) cpu_wide; /* of either kind */
    struct map meanings; /* by an attached event's id */
    bytes_t wrapped;
    ARRAY(struct wanted_event) wanted; /* none unless it is for running threads */
    bool may_repeat;                   /* a thread may have an event twice */
};

struct perf_ring_options {
    bool cpu_wide;
    bool is_for_running; /* threads */
    bool reports_mappings;
    size_t size;        /* a power of two */
    bool may_shrink;    /* if there is too little memory that may be locked */
    bool needs_backlog; /* of `size`, if it does shrink */
};

/* How many there would be, at most. */
size_t perf_ring_count(void);
/* The error says what is missing. A filling ring sends SIGIO. */
bool perf_rings_open(struct perf_rings *rings, struct perf_ring_options options,
                     struct error *error);
void perf_rings_close(struct perf_rings *rings);

/* Its samples start with an id, a pid, a tid and a time. Returns 0, or errno. */
int perf_rings_attach(struct perf_rings *rings, struct perf_event_attr attributes, bool cpu_wide,
                      struct sample_meaning meaning);
/* Gives a running thread all the events that are not CPU-wide. Returns 0, or errno. */
int perf_rings_follow(struct perf_rings *rings, pid_t tid);
/* Starts the CPU-wide events. */
void perf_rings_enable(const struct perf_rings *rings);
/* All the records that found no room, reported or not; 0 if the kernel does not say. */
uint64_t perf_rings_lost(const struct perf_rings *rings);
/* Whether a CPU has been added to the machine, whose events are then missing. True once for each.
 */
bool perf_rings_find_new_cpus(struct perf_rings *rings);

/* Returns 0 if this user may open events of the kernel's side, else errno. */
int perf_probe(bool cpu_wide);
/* Says what is missing, where an event needs `level` as kernel.perf_event_paranoid. */
bool perf_explain(int failure, int level, struct error *error);

void perf_ring_add_backlog(struct perf_ring *ring, size_t size);
/* Any thread may call it. */
void perf_ring_fill_backlog(struct perf_ring *ring);
/* How many bytes of records can wait for the reader. */
static inline size_t perf_ring_room(const struct perf_ring *ring)
{
    return ring->backlog ? ring->backlog->size : ring->size;
}

/* The time of the ring's next record, or UINT64_MAX. */
uint64_t perf_ring_peek(struct perf_ring *ring);
/* Gives that record, until the next call here. */
const struct perf_event_header *perf_ring_take(struct perf_rings *rings, struct perf_ring *ring);
/* Whether it is empty now, after it has been too full to take more. */
bool perf_ring_has_overflowed(const struct perf_ring *ring);
/* Lets the kernel write over what has been taken. */
void perf_ring_release(struct perf_ring *ring);

#endif
