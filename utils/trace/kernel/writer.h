/* Turns a run's kernel events into blocks, each with the names that it uses. */
#ifndef FTR_UTILS_TRACE_KERNEL_WRITER_H
#define FTR_UTILS_TRACE_KERNEL_WRITER_H

#include "utils/trace/kernel/event.h"
#include "utils/trace/write/writer.h"

enum kernel_section {
    SECTION_THREADS,
    SECTION_SYMBOLS,
    SECTION_EVENTS,
    SECTION_TIMES,
    SECTION_SITES
};
enum { KERNEL_SECTIONS = SECTION_SITES + 1 };

struct kernel_block {
    struct block_header header;
    bytes_t sections[KERNEL_SECTIONS];
};

struct kernel_writer {
    struct trace_writer *writer;
    struct block_header header;
    bytes_t sections[KERNEL_SECTIONS];
    uint32_t threads; /* in this block */
    uint32_t symbols;
    bool has_events;  /* in any block */
    uint32_t written; /* blocks */
    /* For a ring: finished blocks wait here, oldest first, and most are never compressed. */
    bool holds_blocks;
    ARRAY(struct kernel_block) held;
    size_t held_size;
};

/* How many events have these SECTION_TIMES. */
size_t kernel_events_in(const bytes_t *times);
/* How many of these SECTION_EVENTS are samples. */
size_t kernel_samples_in(const bytes_t *events);

void kernel_writer_init(struct kernel_writer *out, struct trace_writer *writer, uint64_t start_ns);
void kernel_writer_deinit(struct kernel_writer *out);

/* The caller keeps times from going back. */
void kernel_writer_add(struct kernel_writer *out, const struct kernel_event *event);
void kernel_writer_flush(struct kernel_writer *out);
/* Flushes, and says that the events cover the time up to `end_ns`. */
void kernel_writer_finish(struct kernel_writer *out, uint64_t end_ns);

/* Drops the held blocks that end before `since_ns`, and the oldest past `most_size` bytes. */
void kernel_writer_trim(struct kernel_writer *out, uint64_t since_ns, size_t most_size);
/* Writes the oldest held block. False if there is none. */
bool kernel_writer_release(struct kernel_writer *out);

#endif
