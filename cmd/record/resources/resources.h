/* Stores the events of --heap and --locks. They pass no filter, and need no order among threads. */
#ifndef FTR_CMD_RECORD_RESOURCES_RESOURCES_H
#define FTR_CMD_RECORD_RESOURCES_RESOURCES_H

#include "cmd/record/host/timebase.h"
#include "cmd/record/nesting/tracker.h"
#include "cmd/record/resources/request.h"
#include "cmd/record/resources/stack_writer.h"
#include "cmd/record/resources/variables.h"
#include "utils/trace/resources/event.h"

struct resources {
    const struct resource_request *request;
    struct stack_writer stacks;
    struct variables variables;

    uint64_t allocations;
    uint64_t acquisitions;
    uint64_t waits;
};

/* A thread's share. Start with zero, and set the first two. */
struct resource_stream {
    struct tracker *tracker;
    struct image_ids ids;

    struct thread_writers *writers; /* null until its first event */
    bool has_exited;
};

static inline bool is_resource_record(uint32_t tag)
{
    return (uint8_t)tag >= RECORD_RESOURCE;
}

void resources_write_facts(const struct resources *resources, struct trace_writer *writer);
void resources_deinit(struct resources *resources);

/* `data` is the record's payload of one number, or null. */
void resources_take(struct resources *resources, struct resource_stream *stream, uint64_t ns,
                    const struct record *data, uint32_t tag, uint64_t address);
/* Takes such records for as long as they are of this round. Returns the first that it has not. */
const struct record *resources_take_quickly(struct resources *resources,
                                            struct resource_stream *stream,
                                            const struct timebase *timebase,
                                            const struct record *next, const struct record *end);
/* Some of the image's events are missing before this time. */
void resources_add_gap(struct resources *resources, struct resource_stream *stream, uint64_t ns);
/* The same where a ring has written over them. That leaves other threads' locks as they were. */
void resources_skip_hole(struct resources *resources, struct resource_stream *stream, uint64_t ns);
/* The thread has waited for the recorder, perhaps with a lock for which others wait. */
void resource_stream_add_stall(struct resource_stream *stream, uint64_t end_ns, uint64_t ns);
void resource_stream_flush(struct resource_stream *stream);
/* Writes all that is pending, and frees it. */
void resources_end_thread(struct resources *resources, struct resource_stream *stream, uint64_t ns,
                          bool has_executed);

#endif
