/* Turns one thread's events of the heap, or of locks, into blocks. */
#ifndef FTR_UTILS_TRACE_RESOURCES_WRITER_H
#define FTR_UTILS_TRACE_RESOURCES_WRITER_H

#include "utils/trace/resources/event.h"
#include "utils/trace/write/writer.h"

struct resource_writer {
    struct trace_writer *writer;
    struct block_header header;
    bytes_t columns[RESOURCE_COLUMNS];
    uint64_t address; /* of the block's last event */
    size_t count;
};

/* The type is BLOCK_HEAP or BLOCK_LOCKS. */
void resource_writer_init(struct resource_writer *out, struct trace_writer *writer,
                          enum block_type type, uint32_t thread, struct image_ids ids);
/* Writes what is pending. All zero is left alone. */
void resource_writer_deinit(struct resource_writer *out);

/* A time that goes back counts as that of the event before. */
void resource_writer_add(struct resource_writer *out, const struct resource_event *event);
void resource_writer_flush(struct resource_writer *out);

#endif
