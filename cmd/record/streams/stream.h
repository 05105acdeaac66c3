/* One thread's chunks, and the reading of their records. Nothing in a chunk is trusted. */
#ifndef FTR_CMD_RECORD_STREAMS_STREAM_H
#define FTR_CMD_RECORD_STREAMS_STREAM_H

#include "cmd/record/control/plans.h"
#include "cmd/record/host/timebase.h"
#include "cmd/record/nesting/off_cpu.h"
#include "cmd/record/nesting/spans.h"
#include "cmd/record/nesting/tracker.h"
#include "cmd/record/streams/calibration.h"

/* A child makes its first record at once, unless it never does. */
enum { REMEMBERED_FORKS = 256 };

struct fork_point {
    uint32_t id;
    struct open_calls calls;
};

/* What the streams of a recording share. */
struct stream_context {
    struct pool *pool;
    struct timebase timebase;
    struct probes probes;
    struct plans plans; /* the caller may give it options, before the first round */
    struct spans spans;
    ARRAY(struct stream *) streams;
    struct calibration calibration;
    struct fork_point forks[REMEMBERED_FORKS];
    size_t fork_count;
    struct stream *owners[CHUNKS];
    uint64_t chunks_freed;
    uint64_t stalled_ns;
    bool damaged;
};

struct queued_chunk {
    uint32_t index;
    uint32_t sequence;
    struct chunk *copy; /* from a ring, in place of the index */
};

struct stream {
    struct stream_origin origin;
    struct tracker tracker;
    struct off_cpu off_cpu;
    struct thread_counters counters;
    ARRAY(struct queued_chunk) queue; /* by sequence */
    uint32_t kernel_tid;              /* of a foreign one, as perf has it; 0 until that is known */
    uint32_t next_sequence;
    uint32_t offset;                /* of the next record in the first chunk */
    uint32_t rounds_behind;         /* for which the next chunk has been missing */
    uint32_t name_checks;           /* chances that there have been to read its name from /proc */
    uint64_t last_ns;               /* of its last record */
    uint64_t alive_ns;              /* when it was last seen to exist */
    struct open_calls window_calls; /* open where its window of a ring starts */
    ARRAY(uint64_t) window_ages_ns; /* of each of those */
    /* A stall after RECORD_UNWINDER waits for the record that shows in which call it was. */
    struct record held_stall;
    uint64_t held_stall_ns;
    bool follows_unwinder;
    bool has_ring;
    bool is_cut;  /* its ring has records that were never taken */
    bool is_kept; /* even when dead, for a snapshot */
    bool started;
    bool calibrating;
    bool replaced; /* by exec, as far as is known */
    bool in_damage;
    bool superseded; /* a newer stream has its thread id */
    bool dead;
};

struct stream *stream_create(struct stream_context *context, const struct stream_origin *origin,
                             struct image *image);
/* Ends the open calls, and gives the chunks back. */
void stream_destroy(struct stream_context *context, struct stream *stream);
void stream_add_chunk(struct stream_context *context, struct stream *stream,
                      struct queued_chunk chunk);

/* Moves past the thread's time off the CPU up to then, and if `wanted` puts that in the trace. */
void stream_take_off_cpu(struct stream *stream, uint64_t until_ns, bool wanted);

/* For rings. A window is a stretch of records with no hole; `open` has its first calls' entries. */
void stream_open_window(struct stream_context *context, struct stream *stream,
                        const struct record *open, size_t count, uint64_t start_ticks);
/* Takes the copy. */
void stream_add_copy(struct stream *stream, struct chunk *copy);
void stream_forget_off_cpu(struct stream *stream, uint64_t until_ns);
/* The thread has made no record from its last until now. */
void stream_last_until(struct stream *stream, uint64_t ns);

/* Whether it has enough records waiting to be worth waking a thread for. */
bool stream_is_busy(const struct stream *stream);

#define STREAM_DRAINED UINT64_MAX

/*
 * Takes the records of this round. A record that may depend on another thread's, such as a move to
 * a coroutine, waits for its turn if it is later than `turn_ns`: the result is then its time.
 */
uint64_t stream_drain(struct stream_context *context, struct stream *stream, uint64_t turn_ns);

#endif
