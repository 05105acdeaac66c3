/*
 * Feeds a recording to a viewer while it goes on. The run is cut by time into *excerpts*: temporary
 * files that each read alone, and whose descriptors are sent over a socket.
 *
 * The viewer answers each that it is done with. While it is behind, the current excerpt grows. Once
 * that is full, it is thrown away or the recorder waits, so the room that they take has a bound.
 */
#ifndef FTR_CMD_RECORD_OUTPUT_FEED_H
#define FTR_CMD_RECORD_OUTPUT_FEED_H

#include "cmd/record/output/destination.h"
#include "utils/trace/write/writer.h"

struct feed_options {
    uint64_t interval_ns; /* 0 for no feed */
    uint64_t first_ns;    /* the length of the first excerpt */
    uint64_t most_bytes;  /* of one */
    bool measures_time;   /* each has all of its stretch of time, also where nothing happened */
    bool waits;           /* rather than skips */
    int socket;
};

/* What comes with an excerpt's descriptor. */
struct excerpt_note {
    uint64_t skipped_ns; /* since the one before */
    uint64_t skipped_calls;
    bool is_before_start; /* it is of the time that attaching took */
    bool is_last;
};

struct feed {
    struct feed_options options;
    struct destination *destination; /* which has the current excerpt */
    struct trace_writer *writer;
    struct run_start start; /* of that excerpt */
    bool awaits_target;

    uint32_t has_target;
    uint64_t due_ns;
    uint64_t full_size;    /* of the writer */
    uint64_t calls_before; /* that the writer had at the excerpt's start */
    uint64_t blocks_before;
    uint32_t unanswered;
    struct excerpt_note note;
    bool lacks_viewer;
};

/* Once the writer has been opened. */
void feed_start(struct feed *feed);
/* Any thread may call it. Under `awaits_target`, the intervals start only then. */
void feed_has_target(struct feed *feed, bool has_target);
/* When the next excerpt is due; UINT64_MAX for never. */
uint64_t feed_deadline_ns(const struct feed *feed);
/* Whether to flush, and then call feed_advance. It stops waiting once `*stopping` is set. */
bool feed_is_due(struct feed *feed, uint64_t now_ns, const uint32_t *stopping);
/* A failure is the writer's. */
void feed_advance(struct feed *feed, uint64_t now_ns);
/* Sends the last excerpt, once the run is closed. Whatever is written later is dropped. */
void feed_finish(struct feed *feed);

/* For the viewer. Returns the descriptor of the next excerpt, or -1 if the recorder has gone. */
int feed_receive(int socket, struct excerpt_note *note);
void feed_answer(int socket);

#endif
