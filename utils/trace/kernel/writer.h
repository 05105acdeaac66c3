/* Turns a run's kernel events into blocks, each with the names that it uses. */
#ifndef FTR_UTILS_TRACE_KERNEL_WRITER_H
#define FTR_UTILS_TRACE_KERNEL_WRITER_H

#include "utils/trace/kernel/event.h"
#include "utils/trace/write/writer.h"

enum kernel_section { SECTION_THREADS, SECTION_SYMBOLS, SECTION_EVENTS, SECTION_TIMES };
enum { KERNEL_SECTIONS = SECTION_TIMES + 1 };

struct kernel_writer {
    struct trace_writer *writer;
    struct block_header header;
    bytes_t sections[KERNEL_SECTIONS];
    uint32_t threads; /* in this block */
    uint32_t symbols;
    uint64_t events; /* in all */
};

void kernel_writer_init(struct kernel_writer *out, struct trace_writer *writer, uint64_t start_ns);
void kernel_writer_deinit(struct kernel_writer *out);

/* The caller keeps times from going back. */
void kernel_writer_add(struct kernel_writer *out, const struct kernel_event *event);
void kernel_writer_flush(struct kernel_writer *out);
/* Flushes, and says that the events cover the time up to `end_ns`. */
void kernel_writer_finish(struct kernel_writer *out, uint64_t end_ns);

#endif
