/*
 * What the trace lacks. The runtime counts in the pool the records that it could not make, by
 * cause, and the recorder copies those counts to the trace. A stray write by the program can
 * change them too, so once the pool is seen to be damaged they are no longer believed.
 */
#ifndef FTR_CMD_RECORD_TRANSPORT_LOSSES_H
#define FTR_CMD_RECORD_TRANSPORT_LOSSES_H

#include "cmd/record/transport/untraced.h"

struct losses {
    struct pool *pool;
    const struct pool_settings *settings; /* the recorder's own copy */
    struct trace_writer *writer;

    struct untraced_list untraced;
    uint64_t written[LOSS_CAUSES];
    uint64_t records; /* lost, in all */
    bool is_damaged;  /* whoever finds nonsense in the pool sets it */
    bool damage_written;
};

/* Looks for damage in the pool's header. A program that is released has been told to stop. */
void losses_check(struct losses *losses, bool is_released);
/* Puts what is new in the trace. */
void losses_flush(struct losses *losses);
void losses_add(struct losses *losses, uint64_t records, const char *cause);
/* For a loss of no known size, which the user is told of too. Frees the cause. */
void losses_report(struct losses *losses, char *cause);
/* Whether some thread has had to drop records for want of a chunk. */
bool losses_lacked_chunks(const struct losses *losses);

#endif
