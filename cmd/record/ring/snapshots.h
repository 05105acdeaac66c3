/*
 * The drain's rounds under --ring. Most only watch the rings. When a trigger, a signal or the end
 * asks for a snapshot, the round copies the rings and drains the copies. Their records are from
 * many rounds ago, so the clock readings of those rounds are kept, and gone through again.
 */
#ifndef FTR_CMD_RECORD_RING_SNAPSHOTS_H
#define FTR_CMD_RECORD_RING_SNAPSHOTS_H

#include "cmd/record/drain/drain.h"
#include "cmd/record/ring/mute_sampler.h"
#include "cmd/record/ring/retention.h"

struct snapshots {
    struct pool *pool;
    struct timebase *timebase;
    struct probes *probes;
    const struct rule_table *rules;
    struct streams *streams;
    struct ring_source *rings;
    struct mute_sampler *sampler;
    struct disk_work *disk;
    struct retention *retention;
    uint64_t ring_size;

    ARRAY(struct clock_reading) readings; /* of the rounds since the last snapshot */
    ARRAY(struct clock_reading) cuts;     /* among those */
};

/* A drain's `take_round`, with the snapshots as its context. */
void snapshots_take_round(void *context, struct drain *drain, struct drain_round round);
/* The open calls end at the last round, once a snapshot has read the records up to there. */
void snapshots_cut(struct snapshots *snapshots);
void snapshots_deinit(struct snapshots *snapshots);

#endif
