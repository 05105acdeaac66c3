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

struct feeder {
    void (*take)(void *context, const struct fed_event *event);
    void (*take_block)(void *feed, struct call_decoder *decoder, const struct calls_block *block);
};

/* Defines a feeder whose loop has `take`, which is ALWAYS_INLINE, inside it. */
#define FEEDER(name, take) FEEDER_WITH(name, take, (void)0)

/* The same with a statement after each event, which may use `context`, `event` and `reader`. */
#define FEEDER_WITH(name, take, statement)                                                         \
    static void name##_block(void *feed, struct call_decoder *decoder,                             \
                             const struct calls_block *block)                                      \
    {                                                                                              \
        void *context = ((struct feed *)feed)->context;                                            \
        struct fed_event event = {.thread = block->thread, .block = block};                        \
        struct call_event decoded = {0};                                                           \
                                                                                                   \
        if (!feed_start_block(feed, decoder, block))                                               \
            return;                                                                                \
        for (struct call_reader reader = reader_begin(decoder);                                    \
             feed_next_call(feed, &reader, &decoded, &event);) {                                   \
            take(context, &event);                                                                 \
            statement;                                                                             \
        }                                                                                          \
    }                                                                                              \
    static const struct feeder name = {take, name##_block}

/* Stops early if the job's file has failed. Under --compensate there are no pauses. */
void feed_events(const struct export_job *job, const struct feeder *feeder, void *context);

/* The rest is for FEEDER. */

struct fed_thread {
    uint64_t now_ns;
    uint32_t depth;
};

struct feed {
    const struct export_job *job;
    const struct feeder *feeder;
    void *context;
    struct fed_thread *threads;
    /* Of the block that is being read. */
    const struct calls_block *block;
    struct fed_thread *thread;
    uint64_t uncharged_ns;
    bool skips_pauses;
    struct cursor arguments; /* for the next entry */
    struct cursor result;
};

bool feed_start_block(struct feed *feed, const struct call_decoder *decoder,
                      const struct calls_block *block);
void feed_any(struct feed *feed, struct call_event decoded, uint64_t uncharged_ns);
void feed_end_block(struct feed *feed, const struct call_decoder *decoder);

/* Blocks of one thread can overlap only in a file that was tampered with. */
ALWAYS_INLINE void fed_event_place(struct fed_event *event, struct fed_thread *thread,
                                   enum fed_kind kind, uint64_t time_ns)
{
    event->kind = kind;
    event->time_ns = thread->now_ns = MAX(thread->now_ns, time_ns);
    thread->depth -= kind == FED_LEAVE;
    event->depth = thread->depth;
    thread->depth += kind == FED_ENTER;
}

/* Finds the next entry or exit that has no values, and feeds all that comes before it. */
ALWAYS_INLINE bool feed_next_call(struct feed *feed, struct call_reader *reader,
                                  struct call_event *decoded, struct fed_event *event)
{
    event->decoded = decoded;
    while (reader_next(reader, decoded)) {
        if (likely(reader->top.stalled_ns == feed->uncharged_ns || feed->skips_pauses)) {
            if (decoded->kind == EVENT_ENTER && likely(!feed->arguments.left)) {
                fed_event_place(event, feed->thread, FED_ENTER, decoded->time_ns);
                return true;
            }
            if (likely(decoded->kind == EVENT_LEAVE && !feed->result.left)) {
                fed_event_place(event, feed->thread, FED_LEAVE, decoded->time_ns);
                return true;
            }
        }
        feed_any(feed, *decoded, reader->top.stalled_ns);
    }
    feed_end_block(feed, reader->decoder);
    return false;
}

#endif
