/*
 * One pass over a trace's blocks of calls. It takes the intact blocks of the chosen threads from
 * the file, hands them through the trace's filter if it has one, and gives those that reach into
 * the range. A block and its continuations are given as one.
 */
#ifndef FTR_UTILS_TRACE_READ_PASS_H
#define FTR_UTILS_TRACE_READ_PASS_H

#include "utils/trace/read/trace.h"

#define EVERY_RUN UINT32_MAX
#define NO_THREAD UINT32_MAX

/* A block of calls, and whether it joins up with its thread's neighbouring blocks. */
struct calls_block {
    struct block block;
    bytes_t payload;               /* of a block that a filter has made; else it is in the file */
    const blocks_t *continuations; /* null if it has none */
    struct grouped_block *grouped; /* if a worker has loaded it; see groups.h */
    uint32_t thread;
    const struct block *restart; /* the thread's last block up to here that follows damage */
    bool is_first;               /* of its thread */
    bool follows_damage;
    bool is_last; /* of its thread, or before damage: the calls still open end with it */
};

static inline uint64_t calls_block_end_ns(const struct calls_block *calls)
{
    return (calls->continuations ? array_last(calls->continuations) : &calls->block)->header.end_ns;
}

struct block_queue {
    ARRAY(struct calls_block) blocks;
    size_t next;
};

struct pass;

/* The stage that turns a thread's blocks into blocks of the calls that are kept. */
struct block_filter {
    /* Returns the filter's state for one pass. */
    void *(*start)(const struct trace *trace);
    /* As pass_next_source, but it may work ahead on the blocks to come. */
    bool (*next_source)(void *state, struct pass *pass, struct calls_block *block);
    /* Takes each thread's blocks in order. It may add any number of blocks, or none yet. */
    void (*take)(void *state, const struct calls_block *block, struct block_queue *kept);
    void (*end)(void *state);
    void (*destroy)(struct block_filter *filter);
    /* If it keeps little, that is remembered, and no pass needs to run it. */
    bool is_cached;
    struct block_queue cache;
};

struct pass {
    const struct trace *trace;
    uint32_t run;
    bool *skips_thread;
    struct scanner scanner;
    size_t next_cached;
    void *filter_state;
};

/* The blocks that one consumer of a pass takes. All zero stands for all of them. */
struct pass_input {
    bool is_listed; /* it takes only `listed` */
    struct block_queue listed;
    struct block_queue filtered;
};

/* `run` may be EVERY_RUN. `threads` has a flag for each of the trace's, or is null for all. */
void pass_init(struct pass *pass, const struct trace *trace, uint32_t run, const bool *threads);
void pass_deinit(struct pass *pass);

/* The next block as it is before the filter, in the order of the file: for making lists. */
bool pass_next_source(struct pass *pass, struct calls_block *block);
/* The next block to decode. Its payload is the caller's. */
bool pass_next(struct pass *pass, struct pass_input *input, struct calls_block *block);
/* When the next block of a listed input begins; 0 if it has none. It may have to run the filter. */
uint64_t pass_next_begin_ns(struct pass *pass, struct pass_input *input);

void pass_input_deinit(struct pass_input *input);
/* Frees the payloads that have not been taken too. */
void block_queue_free(struct block_queue *queue);

#endif
