/*
 * A stream is what one thread records in one program image: a queue of chunks, and the state in
 * which their records are read. The chunks come from a *source*, which is the pool or the thread's
 * ring; from here on both are read alike. Nothing in a chunk is trusted.
 */
#ifndef FTR_CMD_RECORD_STREAMS_STREAM_H
#define FTR_CMD_RECORD_STREAMS_STREAM_H

#include "cmd/record/counters/counters.h"
#include "cmd/record/host/process_title.h"
#include "cmd/record/nesting/off_cpu.h"
#include "cmd/record/resources/resources.h"
#include "cmd/record/streams/count_row.h"

struct stream;
struct streams;

struct queued_chunk {
    struct chunk *chunk;
    const uint32_t *state; /* enum chunk_state: its thread may still be adding to it */
    uint32_t size;
    uint32_t sequence;
    struct chunk_source *source;
};

/* The first member of each source. */
struct chunk_source {
    /* Takes back a chunk that has been read. */
    void (*release)(struct chunk_source *source, const struct queued_chunk *chunk);
    /* May be null. Opens the calls that were open before the first record, which is at `ns`. */
    void (*start)(struct chunk_source *source, struct stream *stream, uint64_t ns);
};

/* Whether the source holds records back, so that an empty queue says nothing of the thread. */
enum withheld {
    WITHHELD_NEVER,
    WITHHELD_STILL, /* the stream must stay for them, even when its thread is dead */
    WITHHELD_GIVEN,
    WITHHELD_DROPPED,
};

struct stream {
    struct stream_origin origin;
    struct process_title title; /* if it is its process's first thread */
    struct tracker tracker;
    struct off_cpu_queue off_cpu;
    struct thread_counters counters;
    struct count_row row;
    struct resource_stream resources;
    ARRAY(struct queued_chunk) queue; /* by sequence */
    enum withheld withheld;
    uint32_t kernel_tid; /* of a foreign one, as perf has it; 0 until that is known */
    uint32_t next_sequence;
    uint32_t offset;             /* of the next record in the first chunk */
    uint32_t rounds_behind;      /* for which the next chunk has been missing */
    uint32_t name_checks;        /* chances that there have been to read its name from /proc */
    uint64_t last_ns;            /* of its last record */
    uint64_t alive_ns;           /* when it was last seen to exist */
    uint64_t left_out_paused_ns; /* for the next RECORD_LEFT_OUT */
    /* A stall after RECORD_UNWINDER waits for the record that shows in which call it was. */
    struct record held_stall;
    uint64_t held_stall_ns;
    /* See attached.h. */
    uint64_t context_ns; /* from when its context is to be shown, until it is; else 0 */
    pid_t own_pid;       /* as its namespace has them */
    pid_t own_tid;
    bool is_waiting;
    bool follows_unwinder;
    bool started;
    bool calibrating;
    bool replaced; /* by exec, as far as is known */
    bool in_damage;
    bool superseded; /* a newer stream has its thread id */
    bool dead;
};

/* A process's first thread is named by its title, once that has been seen. */
void stream_follow_title(struct stream *stream, uint64_t now_ns);
/* Ends the open calls, and gives the chunks back. */
void stream_destroy(struct streams *streams, struct stream *stream);
void stream_add_chunk(struct stream *stream, struct queued_chunk chunk);

/* Records were lost, up to that time. */
void stream_add_gap(struct streams *streams, struct stream *stream, uint64_t ns, uint64_t records);
/* It has made a record, so tracing is on. */
void stream_resume(struct streams *streams, struct stream *stream, uint64_t ns);
/* Moves past the thread's time off the CPU up to then, and if `wanted` puts that in the trace. */
void stream_take_off_cpu(struct stream *stream, uint64_t until_ns, bool wanted);
/* The thread has made no record from its last until now. */
void stream_last_until(struct stream *stream, uint64_t ns);

#define STREAM_DRAINED UINT64_MAX

/*
 * Takes the records of this round. A record that may depend on another thread's, such as a move to
 * a coroutine, waits for its turn if it is later than `turn_ns`: the result is then its time.
 */
uint64_t stream_drain(struct streams *streams, struct stream *stream, uint64_t turn_ns);

#endif
