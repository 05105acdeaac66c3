/*
 * --auto-mute under --ring. The recorder does not drain the rings, so the muting gets a sample: the
 * calls in the chunk that each thread has filled last. A thread wakes the recorder as it fills one,
 * for as long as the samples lead to muting. After that they take a small share of the time.
 */
#ifndef FTR_CMD_RECORD_RING_MUTE_SAMPLER_H
#define FTR_CMD_RECORD_RING_MUTE_SAMPLER_H

#include "cmd/record/control/muting.h"
#include "cmd/record/ring/ring_source.h"

struct mute_sampler {
    struct pool *pool;
    const struct timebase *timebase;
    struct probes *probes;
    struct ring_source *rings;
    struct muting *muting;

    struct call_stack stack;
    ARRAY(uint64_t) slots; /* of the calls on it */
    uint64_t rests_until_ns;
};

/* Before a scan of the rings. Returns whether a sample is to be taken after it. */
bool mute_sampler_prepare(struct mute_sampler *sampler);
void mute_sampler_take(struct mute_sampler *sampler);
void mute_sampler_deinit(struct mute_sampler *sampler);

#endif
