/* The heap and lock events of all runs, within the range, as one sequence in the order of time. */
#ifndef FTR_CMD_VIEW_DUMP_RESOURCE_EVENTS_H
#define FTR_CMD_VIEW_DUMP_RESOURCE_EVENTS_H

#include "cmd/view/text/call_words.h"
#include "cmd/view/text/event_words.h"
#include "utils/trace/resources/reader.h"

struct resource_source {
    enum block_type type;
    uint32_t run; /* past the last, at the end */
    struct resource_reader reader;
    struct resource_event event;
};

struct resource_events {
    const struct trace *trace;
    struct resource_source sources[2];
};

void resource_events_init(struct resource_events *events, const struct trace *trace);
void resource_events_deinit(struct resource_events *events);
/* The source that has the next event; null at the end. */
struct resource_source *resource_events_peek(struct resource_events *events);
void resource_events_advance(const struct resource_events *events, struct resource_source *source);

struct event_words resource_event_words(const struct named_trace *named,
                                        const struct resource_source *source);

#endif
