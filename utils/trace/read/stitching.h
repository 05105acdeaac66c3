/*
 * Puts together the calls that span blocks, when blocks are read side by side with adjusted times.
 * What the timing takes out of one block is not known in the next, so each block gives only its own
 * part.
 */
#ifndef FTR_UTILS_TRACE_READ_STITCHING_H
#define FTR_UTILS_TRACE_READ_STITCHING_H

#include <pthread.h>

#include "utils/trace/read/decoder.h"

/* A part of a call, or the sum of several. */
struct stitched_call {
    struct call_event leave; /* of the last part, once that has come */
    struct open_call call;   /* what that pointed to */
    uint64_t covered_ns;     /* of the real time from its start to its end */
    bool is_nested;          /* in a call of the same function */
    bool has_ended;
};

struct stitching {
    pthread_mutex_t lock;
    struct map calls;
};
#define STITCHING_INITIALIZER                                                                      \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

/* Returns whether the call is now whole, in which case `part` becomes all of it. */
bool stitching_add(struct stitching *stitching, struct stitched_call *part);
/* At the end: gives, one by one, the calls that have ended but lack a part. */
bool stitching_take_rest(struct stitching *stitching, struct stitched_call *call);

#endif
