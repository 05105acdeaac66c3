#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter */
#include "utils/trace/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { PENDING_ENTRIES = 256 << 10, PENDING_OUTPUT = 256 << 10 };

static void write_output(struct trace_writer *writer)
{
    for (size_t done = 0; done < writer->output.count && !writer->failure;) {
        ssize_t written =
            write(writer->descriptor, writer->output.items + done, writer->output.count - done);

        if (written >= 0) {
            done += written;
            writer->size += written;
        } else if (errno != EINTR) {
            writer->failure = errno;
        }
    }
    writer->output.count = 0;
}

void trace_writer_add_section(struct trace_writer *writer, enum section_kind kind, const void *data,
                              size_t size)
{
    section_put(&writer->payload, writer->compressors[kind], data, size);
}

void trace_writer_end_block(struct trace_writer *writer, struct block_header header)
{
    header.run = writer->run;
    header.number = writer->blocks++;
    block_put(&writer->output, header, &writer->payload);
    writer->payload.count = 0;
    if (writer->output.count >= PENDING_OUTPUT)
        write_output(writer);
}

static void write_entries(struct trace_writer *writer)
{
    if (!writer->entries.count)
        return;
    trace_writer_add_section(writer, SECTION_REPETITIVE, writer->entries.items,
                             writer->entries.count);
    trace_writer_end_block(writer, (struct block_header){.type = BLOCK_ENTRIES});
    writer->entries.count = 0;
}

void trace_writer_begin_block(struct trace_writer *writer)
{
    write_entries(writer);
}

void trace_writer_add(struct trace_writer *writer, enum entry_type type, const void *entry)
{
    entry_put(&writer->entries, type, entry);
    if (writer->entries.count >= PENDING_ENTRIES)
        write_entries(writer);
    if (writer->hooks.on_entry)
        writer->hooks.on_entry(writer->hooks.context, type, entry);
}

uint32_t trace_writer_add_module(struct trace_writer *writer, struct module_entry module)
{
    module.id = writer->modules++;
    trace_writer_add(writer, ENTRY_MODULE, &module);
    return module.id;
}

uint32_t trace_writer_add_function(struct trace_writer *writer, struct function_entry function)
{
    function.id = writer->functions++;
    trace_writer_add(writer, ENTRY_FUNCTION, &function);
    return function.id;
}

uint32_t trace_writer_add_thread(struct trace_writer *writer, struct thread_entry thread)
{
    thread.id = writer->threads++;
    trace_writer_add(writer, ENTRY_THREAD, &thread);
    return thread.id;
}

void trace_writer_flush(struct trace_writer *writer)
{
    write_entries(writer);
    write_output(writer);
}

static ZSTD_CCtx *create_compressor(enum section_kind kind)
{
    ZSTD_CCtx *compressor = allocated(ZSTD_createCCtx());

    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    if (kind == SECTION_NOISE) {
        /* Huffman coding alone is four times faster on time steps, and smaller. */
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, ZSTD_MINMATCH_MAX);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, 1000);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    }
    return compressor;
}

void trace_writer_init(struct trace_writer *writer, int descriptor, const struct run_start *start)
{
    *writer = (struct trace_writer){.descriptor = descriptor, .run = arc4random()};
    for (int kind = 0; kind < SECTION_KINDS; kind++)
        writer->compressors[kind] = create_compressor(kind);
    trace_writer_add(writer, ENTRY_RUN_START, start);
    trace_writer_flush(writer);
}

void trace_writer_deinit(struct trace_writer *writer, const struct run_end *end)
{
    if (end)
        trace_writer_add(writer, ENTRY_RUN_END, end);
    trace_writer_flush(writer);
    for (int kind = 0; kind < SECTION_KINDS; kind++)
        ZSTD_freeCCtx(writer->compressors[kind]);
    array_free(&writer->entries);
    array_free(&writer->payload);
    array_free(&writer->output);
}
