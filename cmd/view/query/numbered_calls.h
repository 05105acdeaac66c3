/* Gives calls the ids that `export --format=csv` gives them: from 1, in the order of the file. */
#ifndef FTR_CMD_VIEW_QUERY_NUMBERED_CALLS_H
#define FTR_CMD_VIEW_QUERY_NUMBERED_CALLS_H

#include "utils/trace/read/reader.h"

struct numbered_calls {
    struct reader reader;
    size_t thread_count;
    ARRAY(uint64_t) * open_ids; /* of each thread, by depth */
    uint64_t last_id;
};

/* As reader_open. The ids hold only if all of the trace is read. */
void numbered_calls_open(struct numbered_calls *calls, const struct trace *trace, unsigned options,
                         const bool *threads);
void numbered_calls_close(struct numbered_calls *calls);

ALWAYS_INLINE bool numbered_calls_next(struct numbered_calls *calls, struct call_event *event)
{
    if (!reader_next(&calls->reader, event))
        return false;
    if (event->kind == EVENT_ENTER)
        array_reserve(&calls->open_ids[event->thread], event->depth + 1)[event->depth] =
            ++calls->last_id;
    else if (unlikely(event->kind == EVENT_THREAD_END))
        array_free(&calls->open_ids[event->thread]);
    return true;
}

/* Of the call that the event enters or leaves. */
static inline uint64_t call_id(const struct numbered_calls *calls, const struct call_event *event)
{
    return calls->open_ids[event->thread].items[event->depth];
}

/* Of the innermost call around the event, or 0. */
static inline uint64_t enclosing_call_id(const struct numbered_calls *calls,
                                         const struct call_event *event)
{
    return event->depth ? calls->open_ids[event->thread].items[event->depth - 1] : 0;
}

#endif
