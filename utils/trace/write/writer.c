#include "utils/trace/write/writer.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "utils/base/random.h"
#include "utils/symbol/demangle.h"

enum { PENDING_ENTRIES = 256 << 10, PENDING_OUTPUT = 256 << 10, CLOSING_BYTES = 512 };

/* 0 for a pipe, and on a file system that does not say. */
static uint64_t free_bytes(const struct trace_writer *writer)
{
    struct statvfs disk;

    return fstatvfs(writer->descriptor, &disk) ? 0 : disk.f_bavail * disk.f_frsize;
}

void trace_writer_spare_disk(struct trace_writer *writer)
{
    const uint64_t most_spared = 256 << 20;

    writer->spare_bytes = MIN(free_bytes(writer) / 8, most_spared);
}

void trace_writer_write_held(struct trace_writer *writer)
{
    size_t size = writer->output.count;

    if (size && writer->spare_bytes) {
        uint64_t left = free_bytes(writer);

        size = MIN(size, left - MIN(left, writer->spare_bytes));
    }
    for (size_t done = 0; done < size && !writer->failure;) {
        ssize_t written = write(writer->descriptor, writer->output.items + done, size - done);

        if (written >= 0) {
            done += written;
            writer->size += written;
        } else if (errno == EAGAIN) {
            /* Whoever shares standard output may have made it non-blocking. */
            poll(&(struct pollfd){writer->descriptor, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            writer->failure = errno;
        }
    }
    if (size < writer->output.count && !writer->failure)
        writer->failure = ENOSPC;
    writer->output.count = 0;
}

static void write_output(struct trace_writer *writer)
{
    if (!writer->holds_output)
        trace_writer_write_held(writer);
}

void trace_writer_add_section(struct trace_writer *writer, enum section_kind kind, const void *data,
                              size_t size)
{
    section_put(&writer->payload, writer->compressors.by_kind[kind], data, size);
}

void trace_writer_end_block(struct trace_writer *writer, struct block_header header)
{
    if (writer->sink.take) {
        writer->sink.take(writer->sink.context, header, writer->payload);
        writer->payload = (bytes_t){0};
        return;
    }
    writer->is_full |=
        trace_writer_size(writer) + BLOCK_HEADER_SIZE + writer->payload.count + CLOSING_BYTES >
        writer->most_bytes;
    header.run = writer->run;
    header.number = writer->blocks;
    if (!writer->is_full) {
        block_put(&writer->output, header, &writer->payload);
        writer->blocks++;
    }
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
    writer->has_losses |= type == ENTRY_LOSS;
    if (type == ENTRY_COUNT)
        writer->counted_calls += ((const struct count_entry *)entry)->calls;
    if (writer->is_series)
        preamble_add(&writer->preamble, type, entry);
    if (writer->entries.count >= PENDING_ENTRIES && !writer->is_lent)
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
    AUTO_FREE char *abridged = function.symbol && strlen(function.symbol) > MAX_TEXT_LENGTH
                                   ? abridged_symbol(function.symbol)
                                   : NULL;

    function.symbol = abridged ?: function.symbol;
    function.id = writer->functions++;
    trace_writer_add(writer, ENTRY_FUNCTION, &function);
    return function.id;
}

uint32_t trace_writer_add_thread(struct trace_writer *writer, struct thread_entry thread)
{
    if (!preamble_reuse_thread(&writer->preamble, &thread.id))
        thread.id = writer->threads++;
    trace_writer_add(writer, ENTRY_THREAD, &thread);
    return thread.id;
}

void trace_writer_end_thread(struct trace_writer *writer, uint32_t id)
{
    if (writer->is_series)
        preamble_end_thread(&writer->preamble, id);
}

void trace_writer_flush(struct trace_writer *writer)
{
    write_entries(writer);
    write_output(writer);
}

void trace_writer_init(struct trace_writer *writer, int descriptor, const struct run_start *start)
{
    *writer = (struct trace_writer){.descriptor = descriptor,
                                    .start_ns = start->start_ns,
                                    .most_bytes = UINT64_MAX,
                                    .block_events = MAX_BLOCK_EVENTS,
                                    .run = random_bits()};
    compressors_init(&writer->compressors);
    trace_writer_add(writer, ENTRY_RUN_START, start);
    trace_writer_flush(writer);
}

void trace_writer_bound(struct trace_writer *writer, uint64_t most_bytes, uint64_t file_bytes)
{
    const uint64_t least_blocks = 16;

    writer->most_bytes = most_bytes ? most_bytes : UINT64_MAX;
    writer->is_series = file_bytes;
    while (writer->block_events * least_blocks >
           MIN(writer->most_bytes, file_bytes ? file_bytes : UINT64_MAX))
        writer->block_events /= 2;
}

void trace_writer_close_run(struct trace_writer *writer, const struct fact_entry *fact,
                            const struct run_end *end)
{
    uint64_t most_bytes = writer->most_bytes;
    bool was_full;

    write_entries(writer);
    was_full = writer->is_full;
    writer->most_bytes = UINT64_MAX;
    writer->is_full = false;
    if (fact)
        trace_writer_add(writer, ENTRY_FACT, fact);
    trace_writer_add(writer, ENTRY_RUN_END, end);
    trace_writer_flush(writer);
    writer->most_bytes = most_bytes;
    writer->is_full = was_full;
}

static void write_preamble(struct trace_writer *writer)
{
    bytes_t preamble = preamble_start_file(&writer->preamble);

    for (struct cursor entries = cursor_over(preamble.items, preamble.count); entries.left;) {
        const uint8_t *entry = entries.next;

        cursor_varint(&entries);
        cursor_sized(&entries);
        bytes_put(&writer->entries, entry, entries.next - entry);
        if (writer->entries.count >= PENDING_ENTRIES)
            write_entries(writer);
    }
    array_free(&preamble);
}

uint64_t trace_writer_next_file(struct trace_writer *writer, int descriptor,
                                const struct run_start *start)
{
    uint64_t size;

    trace_writer_close_run(writer, NULL, &(struct run_end){.end_ns = start->start_ns});
    size = writer->size;
    writer->descriptor = descriptor;
    writer->run = random_bits();
    writer->blocks = 0;
    writer->file++;
    trace_writer_add(writer, ENTRY_RUN_START, start);
    write_preamble(writer);
    trace_writer_flush(writer);
    return size;
}

void trace_writer_deinit(struct trace_writer *writer, const struct run_end *end)
{
    if (end)
        trace_writer_close_run(writer, NULL, end);
    trace_writer_flush(writer);
    compressors_deinit(&writer->compressors);
    preamble_deinit(&writer->preamble);
    array_free(&writer->entries);
    array_free(&writer->payload);
    array_free(&writer->output);
}
