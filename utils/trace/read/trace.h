/*
 * A trace opened for reading. Opening checks every block and loads all but the calls, which
 * reader.h gives.
 *
 * Only opening, which includes setting up a filter, changes a trace. All that changes while calls
 * are read belongs to that pass, so any number of passes give the same. A plain copy of the struct
 * with another timing is another way to read the same file, for as long as the original is open.
 *
 * Modules, functions and threads are numbered across the whole file here. Where an entry was lost
 * to damage, one without a name stands in for it.
 */
#ifndef FTR_UTILS_TRACE_READ_TRACE_H
#define FTR_UTILS_TRACE_READ_TRACE_H

#include <pthread.h>

#include "utils/base/map.h"
#include "utils/trace/entry.h"
#include "utils/trace/read/scanner.h"
#include "utils/trace/read/timing.h"

/* The functions that stand in for lost ones have addresses from here up. */
#define LOST_FUNCTION_ADDRESS (UINT64_C(1) << 63)

struct id_range {
    uint32_t first;
    uint32_t count;
};

typedef ARRAY(struct site_entry) site_entries_t;

struct resource_block {
    struct block block;
    struct image_ids ids;
};

struct run {
    struct run_start start;
    struct run_end end;
    bool ended;
    bool has_calls;
    bool may_lack_functions; /* its last function stands in for all that would come after it */
    uint64_t last_ns;        /* of any call, allocation or lock */
    uint64_t kernel_end_ns;  /* 0 if it has no kernel events */
    struct hook_cost hook_costs[FUNCTION_KINDS]; /* 0 where unknown */
    uint64_t counting_ns; /* of --profile: the cost that samples have shown, and is left out */
    struct id_range modules;
    struct id_range functions;
    struct id_range threads;
    struct id_range facts;
    bool has_dropped; /* snapshots, so its threads may lack blocks without any damage */
    bool is_excerpt;  /* its threads may have started earlier */
    uint32_t dropped_fact;
    ARRAY(struct clock_step) clock_steps; /* by time; see wall_clock.h */
    ARRAY(struct pattern_entry) patterns; /* by id, with gaps only after damage */
    /* These four are by id too. */
    site_entries_t sites;
    ARRAY(struct call_site_entry) call_sites;
    site_entries_t call_lines;
    ARRAY(struct stack_entry) stacks;
    ARRAY(struct variable_entry) variables; /* by address */
    ARRAY(struct resource_block) resource_blocks;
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

/* Samples can give a trace functions that stand for no call. */
enum frame_kind {
    FRAME_CALL,
    FRAME_INLINED,
    FRAME_LINE,
    /* A place in a function: see lines_of_frame. In a catalog it is a row of call sites instead. */
    FRAME_SITE,
};

enum site_use {
    SITES_UNREAD,
    SITES_READ,  /* each call has its `site` */
    SITES_SHOWN, /* and samples give frames of FRAME_SITE */
};

struct function_traits {
    bool muted;
    /* Under --profile. */
    bool lacks_durations; /* some of its calls were not timed */
    bool lacks_calls;     /* nor counted, as far as this reading goes */
    bool lacks_averages;  /* its time is also of calls from code that is not traced */
    uint64_t sample_ns;   /* if its self time is an estimate, the time between samples; else 0 */
    enum frame_kind frame;
    enum mark_color color;
};

struct trace_thread {
    struct thread_entry entry;
    uint32_t run;
    bool is_hidden;         /* a filter has left nothing of it */
    uint32_t last_sequence; /* of its intact blocks */
    uint64_t first_offset;
    uint64_t last_offset; /* of the last that is no continuation; 0 if it has none */
    uint64_t end_ns;      /* of its last intact block */
    struct block restart; /* its latest block that follows damage; at offset 0 if none does */
};

/* The blocks that have a right checksum but make no sense. Only a pass can find that out. */
struct malformed_blocks {
    pthread_mutex_t lock;
    struct map offsets;
    struct damage damage;
};

struct block_filter;

struct trace {
    char *path;
    int descriptor;
    int lines_descriptor;     /* of the recording, if this is a copy that lacks its lines; else 0 */
    int resources_descriptor; /* likewise, if it lacks the blocks of its `resource_blocks` */
    uint64_t size;
    uint64_t calls_size; /* roughly, of what its filter leaves */
    ARRAY(struct run) runs;
    ARRAY(struct module_entry) modules;
    ARRAY(struct function_entry) functions;
    ARRAY(struct function_traits) traits; /* of each function */
    ARRAY(struct trace_thread) threads;
    ARRAY(struct fact_entry) facts;
    ARRAY(struct early_call_entry) early_calls;
    ARRAY(struct count_entry) counts;
    ARRAY(struct loss_entry) losses; /* summed by cause */
    struct timing timing;
    enum site_use sites;         /* may be set before samples or a filter are added */
    struct block_filter *filter; /* null if it has none */
    bool is_filtered;            /* by that, or by a choice of threads */
    struct damage damage;        /* that opening has found */
    struct malformed_blocks *malformed;
    struct map flaws;         /* by the offset of a block of calls */
    struct map restarts;      /* likewise: a copy of its thread's `restart` at that point */
    struct map continuations; /* likewise: blocks_t, for a block that has any */
};

typedef ARRAY(struct block) blocks_t;

/* Blocks outside its range are not checked. A null timing changes nothing. */
bool trace_open(struct trace *trace, const char *path, const struct timing *timing,
                struct error *error);
/* Takes the descriptor. `name` is for messages. */
bool trace_open_descriptor(struct trace *trace, int descriptor, const char *name,
                           const struct timing *timing, struct error *error);
void trace_close(struct trace *trace);
/* Puts them after the run's own, and takes their texts. Later runs' functions get new numbers. */
void trace_add_functions(struct trace *trace, uint32_t run, const struct function_entry *functions,
                         uint32_t count);

/* A count says nothing of when or under what its calls were, so it is void for a part of them. */
void trace_drop_counts(struct trace *trace);

/* The same trace, with the hooks' cost left in its times. */
static inline struct trace trace_as_measured(const struct trace *trace)
{
    struct trace measured = *trace;

    measured.timing.compensate = false;
    return measured;
}

/* From the first moment with one of those dates to the last. In wall_clock.c. */
struct window run_window_of_dates(const struct run *run, struct window dates);

/* The part of a run that is read. */
static inline struct window trace_window(const struct trace *trace, const struct run *run)
{
    struct window window = timing_window(&trace->timing, run->start.start_ns);

    return timing_has_bound(&trace->timing, BOUND_DATE) ? run_window_of_dates(run, window) : window;
}

/* In a large trace each block is compensated alone, so that the blocks can be shared out. */
static inline bool compensates_by_block(const struct trace *trace)
{
    return trace->calls_size >= 128 << 10;
}

bool trace_has_calls(const struct trace *trace);
bool trace_has_call_sites(const struct trace *trace);
/* Whether every run that has calls says what its hooks cost. */
bool trace_knows_hook_costs(const struct trace *trace);

static inline struct scanner trace_scan(const struct trace *trace)
{
    return scanner_start(trace->descriptor, trace->size);
}

/* The run's first fact with this topic and name, or null. A null name is any. */
const struct fact_entry *trace_fact(const struct trace *trace, const struct run *run,
                                    const char *topic, const char *name);

/* Whether no call was traced in it, as with --sample alone. */
bool run_has_only_samples(const struct trace *trace, const struct run *run);

/* Any thread may call it. */
void trace_note_malformed(const struct trace *trace, uint64_t offset);

uint64_t trace_lost_records(const struct trace *trace);
bool trace_is_cut_short(const struct trace *trace);
/* Malformed blocks are found only as they are read, so ask these two after that. */
struct damage trace_damage(const struct trace *trace);
bool trace_is_complete(const struct trace *trace);

#endif
