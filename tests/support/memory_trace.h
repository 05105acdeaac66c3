/* Traces that live in memory. A failure of the system aborts. */
#ifndef FTR_TESTS_SUPPORT_MEMORY_TRACE_H
#define FTR_TESTS_SUPPORT_MEMORY_TRACE_H

#include "utils/trace/read/reader.h"
#include "utils/trace/write/encoder.h"

/* What the tests compare of an event. */
struct kept_event {
    enum event_kind kind;
    enum call_origin origin;
    enum call_end end;
    uint32_t thread;
    uint32_t function;
    uint32_t depth;
    uint64_t time_ns;
    uint64_t total_ns;
};
typedef ARRAY(struct kept_event) events_t;

void memory_writer_init(struct trace_writer *writer);
/* Ends the run, and gives its file. */
bytes_t memory_writer_finish(struct trace_writer *writer);
bool memory_trace_open(struct trace *trace, const void *data, size_t size, struct error *error);

bool memory_trace_open_through(struct trace *trace, const void *data, size_t size,
                               const struct timing *timing, struct error *error);

events_t read_events(const struct trace *trace, enum event_order order);

/* A small trace with every kind of event, and two threads of several blocks each. */
bytes_t sample_trace(void);

#endif
