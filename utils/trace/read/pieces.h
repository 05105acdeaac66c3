/*
 * Puts together the calls that a coroutine runs in pieces, on any threads. The pieces may be read
 * in any order, and from several workers at once.
 */
#ifndef FTR_UTILS_TRACE_READ_PIECES_H
#define FTR_UTILS_TRACE_READ_PIECES_H

#include <pthread.h>

#include "utils/trace/read/decoder.h"

struct whole_call {
    uint64_t key;
    uint32_t function;
    bool entered; /* else its first piece was lost, and it is time without a call */
    uint32_t thread;
    uint64_t start_ns;
    uint64_t end_ns;
    bool migrated; /* it ran on more than one thread */
    uint64_t total_ns;
    uint64_t self_ns;
};

struct pieces {
    pthread_mutex_t lock;
    struct map calls;
};

#define PIECES_INITIALIZER                                                                         \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

static inline bool is_piece(const struct call_event *event)
{
    return event->kind == EVENT_ABANDON ||
           (event->kind == EVENT_LEAVE &&
            (event->call->origin == CALL_RESUMED ||
             (event->call->origin == CALL_ENTERED && event->end == CALL_SUSPENDED)));
}

/* The same for every piece of a call, and for no other call in the trace. */
uint64_t piece_key(const struct call_event *event);
/* Takes an event for which is_piece holds. True if that completes a call. */
bool pieces_add(struct pieces *pieces, const struct call_event *event, struct whole_call *whole);
/* After the last block: takes out a call that never went on. False when there is none left. */
bool pieces_take_rest(struct pieces *pieces, struct whole_call *whole);

#endif
