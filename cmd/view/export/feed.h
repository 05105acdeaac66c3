/*
 * Every event of a trace, a block at a time: each thread's in order, but the threads in none.
 * Unlike a timeline it holds one block however many threads there are, and it gives self times and
 * the time that is charged to no call. Every call that is left was entered.
 */
#ifndef FTR_CMD_VIEW_EXPORT_FEED_H
#define FTR_CMD_VIEW_EXPORT_FEED_H

#include "cmd/view/export/export.h"

enum fed_kind {
    FED_ENTER,
    FED_LEAVE,
    FED_MARK,
    FED_COUNTERS,
    FED_STALL, /* `amount` ns until now */
    FED_PAUSE, /* `amount` ns of the tracer's routine work, since the event before */
    FED_GAP,   /* `amount` records; 0 if there is no telling */
    FED_ABANDON,
    FED_THREAD_END, /* or a break in it, by damage */
};

struct fed_event {
    enum fed_kind kind;
    uint32_t thread;
    uint32_t depth; /* of the call, from 0; for other events, the number of open calls */
    uint64_t time_ns;
    uint64_t amount;
    struct cursor values; /* the arguments, the result or the note */
    const struct call_event *decoded;
    const struct calls_block *block;
};

/* Stops early if the job's file has failed. Under --compensate there are no pauses. */
void feed_events(const struct export_job *job, void (*take)(void *, const struct fed_event *),
                 void *context);

#endif
