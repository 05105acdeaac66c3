/*
 * The reader: gives a trace's calls as events, each with its stack, its times and its values. The
 * trace's filter, range and compensation have been applied, and every call that is left has been
 * entered. Runs come one after another.
 *
 *     struct reader reader = reader_open(trace, IN_TIME_ORDER, WITH_VALUES, NULL);
 *
 *     for (struct call_event event; reader_next(&reader, &event);)
 *         ...
 *     reader_close(&reader);
 *
 * A loop is fastest where neither the reader's address nor the event's leaves the function, as both
 * then stay in registers.
 */
#ifndef FTR_UTILS_TRACE_READ_READER_H
#define FTR_UTILS_TRACE_READ_READER_H

#include "utils/trace/read/groups.h"

/* A thread's own events are in order in each. */
enum event_order {
    IN_FILE_ORDER,   /* the cheapest: it holds one block, however many threads there are */
    IN_TIME_ORDER,   /* it holds a block for each thread that is alive */
    IN_THREAD_ORDER, /* one thread after another, in the order of their starts */
};

struct reader {
    struct fast_decoder fast; /* of the thread whose turn it is */
    uint64_t turn_end_ns;     /* after this, another thread's event comes first */
    struct reader_state *state;
};

/* For the functions below. */
struct reader_state *reader_state_create(const struct trace *trace, enum event_order order,
                                         unsigned options, const bool *threads);
struct reader_state *reader_state_group(struct reader_state *state,
                                        const struct group_rules *rules);
/* The thread gives nothing after the block that is being read. For the order of the file. */
void reader_state_skip_thread(struct reader_state *state, uint32_t thread);
void reader_state_destroy(struct reader_state *state);
struct call_decoder *reader_state_next(struct reader_state *state, bool takes_exit,
                                       struct call_event *event, uint64_t *turn_end_ns);

/* `options` are event_options. `threads` has a flag for each of the trace's, or is null for all. */
ALWAYS_INLINE struct reader reader_open(const struct trace *trace, enum event_order order,
                                        unsigned options, const bool *threads)
{
    return (struct reader){.state = reader_state_create(trace, order, options, threads)};
}

/* In the order of the file. After each event, its `fast` may have a group to offer. */
ALWAYS_INLINE struct reader reader_open_grouped(const struct trace *trace, unsigned options,
                                                const struct group_rules *rules)
{
    struct reader_state *state = reader_state_create(trace, IN_FILE_ORDER, options, NULL);

    return (struct reader){.state = reader_state_group(state, rules)};
}

ALWAYS_INLINE void reader_close(struct reader *reader)
{
    reader_state_destroy(reader->state);
}

/* With `takes_exit`, an exit that is next in the last event's thread does not wait for its turn. */
ALWAYS_INLINE bool reader_advance(struct reader *reader, bool takes_exit, struct call_event *event)
{
    struct call_decoder *decoder;
    struct call_event rare;
    uint64_t turn_end_ns;

    event->previous_ns = reader->fast.top.now_ns;
    if (likely(fast_decoder_try(&reader->fast, &reader->turn_end_ns, event)))
        return true;
    if (reader->fast.decoder)
        fast_decoder_put_back(&reader->fast);
    decoder = reader_state_next(reader->state, takes_exit, &rare, &turn_end_ns);
    if (!decoder) {
        reader->fast = (struct fast_decoder){0};
        return false;
    }
    *event = rare;
    reader->fast = fast_decoder_take(decoder);
    reader->turn_end_ns = turn_end_ns;
    return true;
}

/* False at the end. */
ALWAYS_INLINE bool reader_next(struct reader *reader, struct call_event *event)
{
    return reader_advance(reader, false, event);
}

#endif
