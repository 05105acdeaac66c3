/*
 * Writes one run to a trace. An entry reaches the file before any block of calls that was made
 * after it, so every prefix of the file can be read. After a write fails, the rest is discarded.
 */
#ifndef FTR_UTILS_TRACE_WRITE_WRITER_H
#define FTR_UTILS_TRACE_WRITE_WRITER_H

#include "utils/trace/block.h"
#include "utils/trace/write/preamble.h"

struct call_encoder;

enum flush_reason { FLUSH_FULL, FLUSH_ASKED, FLUSH_LAST };

/* Stands between the recorder and the file. All zero is none. */
struct writer_hooks {
    void *context;
    void (*on_entry)(void *context, enum entry_type type, const void *entry);
    /* Takes an encoder's pending calls, if it has any, in place of the file. */
    void (*on_calls)(void *context, const struct call_encoder *encoder, enum flush_reason reason);
    /* Sees an encoder's pending calls before either. */
    void (*before_calls)(void *context, const struct call_encoder *encoder);
};

/* Takes finished blocks, with their payloads, in place of the file. None is a continuation. */
struct block_sink {
    void *context;
    void (*take)(void *context, struct block_header header, bytes_t payload);
};

struct trace_writer {
    struct writer_hooks hooks;
    struct block_sink sink;
    int descriptor;
    int failure; /* errno of the write that failed, or 0 */
    uint64_t start_ns;
    uint64_t size; /* of all its files */
    uint64_t most_bytes;
    uint64_t spare_bytes; /* of the disk */
    bool is_full;         /* only the end of the run is still written */
    bool has_losses;
    bool has_sites;    /* its blocks of calls get the sections for call sites */
    bool holds_output; /* in memory, even at a flush, until trace_writer_write_held */
    bool is_lent; /* another thread has the blocks and the file, so only entries may be added */
    size_t block_events;
    uint32_t file;
    bool is_series;
    bool is_excerpted;        /* its threads' blocks and open calls go on from file to file */
    struct preamble preamble; /* of a series */
    uint64_t calls;
    uint64_t counted_calls;
    uint64_t blocks_of_calls;
    uint64_t kernel_events;
    uint64_t samples;         /* among those */
    uint64_t suspended_calls; /* the last id given to one */
    uint32_t run;
    uint32_t blocks;
    uint32_t modules;
    uint32_t functions;
    uint32_t threads;
    uint32_t active_threads; /* those that have calls in the trace */
    struct compressors compressors;
    bytes_t entries;
    bytes_t payload;
    bytes_t output;
};

/* Borrows the descriptor. */
void trace_writer_init(struct trace_writer *writer, int descriptor, const struct run_start *start);
/* Writes all that is pending. Without an end, the run reads as cut short. */
void trace_writer_deinit(struct trace_writer *writer, const struct run_end *end);

/* Of all that is written, and of each file. 0 is no bound. Blocks are made small enough to fit. */
void trace_writer_bound(struct trace_writer *writer, uint64_t most_bytes, uint64_t file_bytes);
/* From here on the disk counts as full while some of what is free now is still left. */
void trace_writer_spare_disk(struct trace_writer *writer);
/* Ends the run, and goes on in a new one that has the same names. Returns the size in between. */
uint64_t trace_writer_next_file(struct trace_writer *writer, int descriptor,
                                const struct run_start *start);
/* Written even to a full trace. The fact may be null. A later end replaces this one. */
void trace_writer_close_run(struct trace_writer *writer, const struct fact_entry *fact,
                            const struct run_end *end);

static inline uint64_t trace_writer_size(const struct trace_writer *writer)
{
    return writer->size + writer->output.count;
}

/* These three give out the id. */
uint32_t trace_writer_add_module(struct trace_writer *writer, struct module_entry module);
uint32_t trace_writer_add_function(struct trace_writer *writer, struct function_entry function);
uint32_t trace_writer_add_thread(struct trace_writer *writer, struct thread_entry thread);
/* Nothing more will be written with this id, until it is given out again. */
void trace_writer_end_thread(struct trace_writer *writer, uint32_t id);
void trace_writer_add(struct trace_writer *writer, enum entry_type type, const void *entry);
void trace_writer_flush(struct trace_writer *writer);
void trace_writer_write_held(struct trace_writer *writer);

/* For the call encoder: start a payload, add its sections, and write it. */
void trace_writer_begin_block(struct trace_writer *writer);
void trace_writer_add_section(struct trace_writer *writer, enum section_kind kind, const void *data,
                              size_t size);
void trace_writer_end_block(struct trace_writer *writer, struct block_header header);

#endif
