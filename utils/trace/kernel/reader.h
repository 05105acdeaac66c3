/*
 * Gives a trace's kernel events in order, run by run, within its range. Each stretch of time
 * that is covered without a hole lies between a KERNEL_START and a KERNEL_STOP.
 */
#ifndef FTR_UTILS_TRACE_KERNEL_READER_H
#define FTR_UTILS_TRACE_KERNEL_READER_H

#include "utils/trace/kernel/writer.h"
#include "utils/trace/read/trace.h"

struct kernel_reader {
    const struct trace *trace;
    bool ignores_range; /* the caller may set it before the first event */
    struct kernel_symbols symbols;
    uint32_t run; /* of the last event */
    struct scanner scanner;
    ZSTD_DCtx *decompressor;
    struct block block;
    bool has_block;
    bool started;
    bool must_stop;
    uint64_t now_ns;
    uint64_t covered_ns; /* the end of the stretch so far */
    bytes_t payload;
    bytes_t sections[KERNEL_SECTIONS];
    struct cursor events;
    struct cursor times;
    struct cursor sites;
    ARRAY(struct kernel_thread) threads;
    ARRAY(struct kernel_symbol *) block_symbols;
    struct kernel_symbol *stack[MOST_STACK_FRAMES];
    uint32_t stack_sites[MOST_STACK_FRAMES];
};

void kernel_reader_init(struct kernel_reader *reader, const struct trace *trace);
void kernel_reader_deinit(struct kernel_reader *reader);

/*
 * False at the end. Symbols last as long as the reader, and the rest until the next call. Blocks
 * that turn out to be malformed are added to the trace's damage.
 */
bool kernel_reader_next(struct kernel_reader *reader, struct kernel_event *event);

#endif
