/* Traces that live in memory. A failure of the system aborts. */
#ifndef FTR_TESTS_SUPPORT_MEMORY_TRACE_H
#define FTR_TESTS_SUPPORT_MEMORY_TRACE_H

#include "utils/trace/read/timeline.h"
#include "utils/trace/write/encoder.h"

typedef ARRAY(struct timeline_event) events_t;

void memory_writer_init(struct trace_writer *writer);
/* Ends the run, and gives its file. */
bytes_t memory_writer_finish(struct trace_writer *writer);
bool memory_trace_open(struct trace *trace, const void *data, size_t size, struct error *error);

bool memory_trace_open_through(struct trace *trace, const void *data, size_t size,
                               const struct lens *lens, struct error *error);

/* Every event, one thread after another. */
events_t read_events(struct trace *trace);

/* A small trace with every kind of event, and two threads of several blocks each. */
bytes_t sample_trace(void);

#endif
