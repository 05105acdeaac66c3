/*
 * A trace opened for reading. Opening checks every block and loads all but the calls, which are
 * then read a block at a time, in any order and from any thread. A block and its continuations are
 * given out and decoded as one.
 *
 * Modules, functions and threads are numbered across the whole file here. Where an entry was lost
 * to damage, one without a name stands in for it.
 */
#ifndef FTR_UTILS_TRACE_READ_TRACE_H
#define FTR_UTILS_TRACE_READ_TRACE_H

#include "utils/base/map.h"
#include "utils/trace/entry.h"
#include "utils/trace/read/lens.h"
#include "utils/trace/read/scanner.h"

/* The functions that stand in for lost ones have addresses from here up. */
#define LOST_FUNCTION_ADDRESS (UINT64_C(1) << 63)

struct id_range {
    uint32_t first;
    uint32_t count;
};

struct run {
    struct run_start start;
    struct run_end end;
    bool ended;
    bool may_lack_functions; /* its last function stands in for all that would come after it */
    uint64_t last_ns;        /* of any call */
    uint64_t kernel_end_ns;  /* 0 if it has no kernel events */
    struct window window;
    struct hook_cost hook_costs[FUNCTION_KINDS]; /* 0 where unknown */
    struct id_range modules;
    struct id_range functions;
    struct id_range threads;
    struct id_range facts;
    bool has_dropped; /* snapshots, so its threads may lack blocks without any damage */
    uint32_t dropped_fact;
    ARRAY(struct pattern_entry) patterns; /* by id, with gaps only after damage */
};

/* Until the program's end or, if that was not recorded, as long as anything was. */
static inline uint64_t run_length_ns(const struct run *run)
{
    uint64_t end_ns = MAX(run->ended ? run->end.end_ns : run->kernel_end_ns, run->last_ns);

    return end_ns - MIN(run->start.start_ns, end_ns);
}

/* With the kernel events that follow the program's end. */
static inline uint64_t run_extent_ns(const struct run *run)
{
    return MAX(run_length_ns(run),
               run->kernel_end_ns - MIN(run->start.start_ns, run->kernel_end_ns));
}

struct function_traits {
    bool muted;
    enum mark_color color;
};

struct trace_thread {
    struct thread_entry entry;
    uint32_t run;
    bool is_hidden;         /* a filter has left nothing of it */
    uint32_t last_sequence; /* of its intact blocks */
    uint64_t first_offset;
    uint64_t last_offset; /* of the last that is no continuation; 0 if it has none */
    struct block restart; /* its latest block that follows damage; at offset 0 if none does */
};

/* Is told where each block of calls is, as it is given out: for a progress display. */
struct trace_watcher {
    void (*notify)(void *context, uint64_t offset);
    void *context;
};

struct trace {
    char *path;
    int descriptor;
    uint64_t size;
    /* Where the calls are read from: the same file, unless they have been filtered. */
    int calls_descriptor;
    uint64_t calls_size;
    ARRAY(struct run) runs;
    ARRAY(struct module_entry) modules;
    ARRAY(struct function_entry) functions;
    ARRAY(struct function_traits) traits; /* of each function */
    ARRAY(struct trace_thread) threads;
    ARRAY(struct fact_entry) facts;
    ARRAY(struct early_call_entry) early_calls;
    ARRAY(struct loss_entry) losses; /* summed by cause */
    struct lens lens;
    uint64_t *debts; /* by each function, when compensating */
    struct trace_watcher watcher;
    struct damage damage;
    struct map flaws;         /* by the offset of a block of calls */
    struct map restarts;      /* likewise: a copy of its thread's `restart` at that point */
    struct map continuations; /* likewise: blocks_t, for a block that has any */
};

typedef ARRAY(struct block) blocks_t;

/* A block of calls, and whether it joins up with its thread's neighbouring blocks. */
struct calls_block {
    struct block block;
    const blocks_t *continuations; /* null if it has none */
    uint32_t thread;
    const struct block *restart; /* the thread's last block up to here that follows damage */
    bool is_first;               /* of its thread */
    bool follows_damage;
    bool is_last; /* of its thread, or before damage: the calls still open end with it */
};

bool trace_open(struct trace *trace, const char *path, struct error *error);
/* Blocks outside the lens's range are neither checked nor given. */
bool trace_open_through(struct trace *trace, const char *path, const struct lens *lens,
                        struct error *error);
/* Takes the descriptor. `name` is for messages. */
bool trace_open_descriptor(struct trace *trace, int descriptor, const char *name,
                           struct error *error);
bool trace_open_descriptor_through(struct trace *trace, int descriptor, const char *name,
                                   const struct lens *lens, struct error *error);
void trace_close(struct trace *trace);
void trace_set_lens(struct trace *trace, const struct lens *lens);
/* Puts them after the run's own, and takes their texts. Later runs' functions get new numbers. */
void trace_add_functions(struct trace *trace, uint32_t run, const struct function_entry *functions,
                         uint32_t count);
/* Takes the descriptor: an intact trace with the same runs and ids, which has the calls to read. */
void trace_replace_calls(struct trace *trace, int descriptor);

/* In a large trace, no block's compensation depends on another's, so that they can be shared out.
 */
static inline bool compensates_by_block(const struct trace *trace)
{
    return trace->calls_size >= 128 << 10;
}

/* Whether every run that has calls says what its hooks cost. */
bool trace_knows_hook_costs(const struct trace *trace);

/* For trace_next_calls. */
static inline struct scanner trace_scan(const struct trace *trace)
{
    return scanner_start(trace->calls_descriptor, trace->calls_size);
}

/* For the blocks of other types, which are read from `descriptor`. */
static inline struct scanner trace_scan_file(const struct trace *trace)
{
    return scanner_start(trace->descriptor, trace->size);
}

/* The run's first fact with this topic and name, or null. A null name is any. */
const struct fact_entry *trace_fact(const struct trace *trace, const struct run *run,
                                    const char *topic, const char *name);

/* The next intact block of calls, in the order of the file. */
bool trace_next_calls(struct trace *trace, struct scanner *scanner, struct calls_block *calls);

uint64_t trace_lost_records(const struct trace *trace);
bool trace_is_cut_short(const struct trace *trace);
/* Malformed calls are found only as they are decoded, so ask after that. */
bool trace_is_complete(const struct trace *trace);

#endif
