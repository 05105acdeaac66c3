/* Decides when the rings are saved, says why in the trace, and keeps the clocks of their past. */
#ifndef FTR_CMD_RECORD_RING_SNAPSHOTS_H
#define FTR_CMD_RECORD_RING_SNAPSHOTS_H

#include "cmd/record/ring/retention.h"
#include "cmd/record/ring/rings.h"

enum { SNAPSHOT_AT_END = UINT8_MAX };

struct snapshots {
    struct rings rings;
    ARRAY(struct clock_reading) readings; /* of the rounds since the last snapshot */
    struct retention retention;
};

/* The cause of the snapshot to take now, or 0. A request that is not worth one is dropped. */
uint32_t snapshots_due(struct snapshots *snapshots, bool is_end);
/* Takes the request. One that comes from here on may be for later records, so it gets its own. */
struct snapshot snapshots_begin(struct snapshots *snapshots, uint32_t cause, uint64_t ns);
/* Call it in every round. */
void snapshots_note_time(struct snapshots *snapshots, const struct timebase *timebase);
/* Calls `drain` for each stretch of the past, with the timebase set to it. */
void snapshots_replay(struct snapshots *snapshots, void (*drain)(void *argument), void *argument);
/* Once its calls are written. It may take the place of an earlier one. */
void snapshots_finish(struct snapshots *snapshots, struct snapshot snapshot);
void snapshots_deinit(struct snapshots *snapshots);

#endif
