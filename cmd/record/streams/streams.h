/*
 * All the streams of a recording, and what they share. A stream is made when a source first meets
 * its id, and is removed in the round after which its thread can have made no more records.
 */
#ifndef FTR_CMD_RECORD_STREAMS_STREAMS_H
#define FTR_CMD_RECORD_STREAMS_STREAMS_H

#include "cmd/record/control/columns.h"
#include "cmd/record/nesting/spans.h"
#include "cmd/record/streams/calibration.h"
#include "cmd/record/streams/stream.h"
#include "cmd/record/transport/members.h"
#include "cmd/record/values/notes.h"
#include "utils/base/heap.h"

/* A child makes its first record at once, unless it never does. */
enum { REMEMBERED_FORKS = 256 };

struct fork_point {
    uint32_t id;
    struct open_calls calls;
    site_numbers_t sites; /* of those */
    struct context *context;
    size_t context_depth;
};

struct streams {
    const struct timebase *timebase;
    struct probes *probes;
    struct value_notes *values; /* null if none are asked for */
    struct workers *workers;
    struct losses *losses;
    struct trace_writer *writer;
    uint64_t checked_ns; /* when the threads were last checked for life */
    const struct count_columns *columns;
    bool is_attached; /* so foreign threads get the recorder's ids, and exits may lack entries */
    struct members *members;
    struct resources *resources; /* null if none are asked for */

    size_t alive_at_check;
    ARRAY(struct stream *) all;
    struct map by_id;
    struct map by_tid; /* the newest of each, unless it is foreign */
    struct map images;
    struct map processes; /* who started whom, traced or not */
    ARRAY(struct stream *) busy;
    heap_t turns;
    struct spans spans;
    struct calibration calibration;
    struct fork_point forks[REMEMBERED_FORKS];
    size_t fork_count;
    bool drops_late_counts; /* of a process that is cut off, and has yet to notice */
    uint64_t stalled_ns;
    uint64_t too_deep; /* calls of the streams that are gone */
};

/* How often every thread is checked for life. */
#define LIFE_CHECK_NS (100 * NS_PER_MS)

/* Makes it if it is new. */
struct stream *streams_get(struct streams *streams, const struct stream_origin *origin);
/* For a thread that ftr has just attached to: see attached.h. It takes the context. */
void streams_add_waiting(struct streams *streams, pid_t pid, pid_t tid, struct context *context,
                         uint64_t context_ns);
/* A foreign stream's thread has turned out to have these ids, and is foreign no more. */
void streams_identify(struct streams *streams, struct stream *stream, pid_t pid, pid_t tid);
/* `parent` is 0 if it is not known. */
struct tree_process *streams_add_process(struct streams *streams, pid_t pid, pid_t parent);
/* The runtime has just held a process up, and so any ancestor that is waiting for it. */
void streams_share_delay(struct streams *streams, pid_t pid, uint64_t delay_ns);
/* Marks the streams of threads that have ended, if that is due or urgent. */
void streams_check(struct streams *streams, uint64_t now_ns, bool is_urgent);
/* Takes every stream's records up to the timebase's `to`. */
void streams_drain(struct streams *streams);
/* Ends the open calls as unfinished: at that time or, with 0, at their threads' last records. */
void streams_cut(struct streams *streams, uint64_t ns);
void streams_remove_dead(struct streams *streams);
/* Ends every thread's calls. */
void streams_finish(struct streams *streams);
void streams_deinit(struct streams *streams);

#endif
