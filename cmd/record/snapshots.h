/* Decides when the rings are saved, says why in the trace, and keeps the clocks of their past. */
#ifndef FTR_CMD_RECORD_SNAPSHOTS_H
#define FTR_CMD_RECORD_SNAPSHOTS_H

#include "cmd/record/rings.h"

enum { SNAPSHOT_AT_END = UINT8_MAX };

struct snapshots {
    struct rings rings;
    ARRAY(struct clock_reading) readings; /* of the rounds since the last snapshot */
    uint64_t most;                        /* besides the last */
    uint64_t taken;
    bool has_refused;
};

/* The cause of the snapshot to take now, or 0. */
uint32_t snapshots_due(struct snapshots *snapshots, bool is_end);
/* Call it in every round. */
void snapshots_note_time(struct snapshots *snapshots, const struct timebase *timebase);
/* Calls `drain` for each stretch of the past, with the timebase set to it. */
void snapshots_replay(struct snapshots *snapshots, void (*drain)(void *argument), void *argument);
void snapshots_describe(struct snapshots *snapshots, uint32_t cause, uint64_t ns);
void snapshots_deinit(struct snapshots *snapshots);

#endif
