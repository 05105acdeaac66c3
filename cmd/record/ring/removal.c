#include "cmd/record/ring/removal.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/record/output/destination.h"
#include "utils/base/scratch.h"
#include "utils/base/text.h"
#include "utils/trace/kernel/writer.h"
#include "utils/trace/read/loader.h"

struct trace_copy {
    struct trace_writer *writer;
    struct snapshot_removal *removal;
    blocks_t blocks; /* of the writer's run, by number */
    bool *is_cut;
    bool keeps_calls; /* of the snapshot */
    ZSTD_DCtx *decompressor;
    bytes_t payload;
    bytes_t section;
    int descriptor;
    uint32_t written_blocks;
    uint64_t cut_calls;
    uint64_t cut_events;
    uint64_t cut_samples;
};

static bool is_of_snapshot(const struct trace_copy *copy, size_t number)
{
    return number >= copy->removal->first_block && number < copy->removal->end_block;
}

static bool is_needed(const struct trace_copy *copy, const struct block_header *header,
                      uint64_t *needed_bytes)
{
    return header->end_ns >= copy->removal->needed_from_ns &&
           (*needed_bytes += header->size) <= copy->removal->most_needed_bytes;
}

/* From the end, since a continuation cannot be read without its thread's block before it. */
static void choose_blocks(struct trace_copy *copy)
{
    AUTO_FREE bool *is_continued = allocate(copy->writer->threads, sizeof *is_continued);
    uint64_t needed_bytes = 0, needed_kernel_bytes = 0;

    for (size_t number = copy->blocks.count; number-- > 0;) {
        const struct block_header *header = &copy->blocks.items[number].header;

        if ((header->type == BLOCK_KERNEL || has_resource_events(&copy->blocks.items[number])) &&
            is_of_snapshot(copy, number))
            copy->is_cut[number] = !is_needed(copy, header, &needed_kernel_bytes);
        if (!has_calls(&copy->blocks.items[number]) || header->thread >= copy->writer->threads)
            continue;
        if (is_of_snapshot(copy, number)) {
            copy->is_cut[number] =
                !is_needed(copy, header, &needed_bytes) && !is_continued[header->thread];
            copy->keeps_calls |= !copy->is_cut[number];
        }
        is_continued[header->thread] = !copy->is_cut[number] && header->type == BLOCK_CONTINUATION;
    }
}

/* Leaves the payload's section with this index in `section`. */
static struct cursor read_section(struct trace_copy *copy, size_t index)
{
    struct cursor payload = cursor_over(copy->payload.items, copy->payload.count);

    for (size_t i = 0; i <= index; i++)
        section_read(&payload, copy->decompressor, MAX_BLOCK_SIZE, &copy->section);
    return cursor_over(copy->section.items, copy->section.count);
}

static void count_cut_calls(struct trace_copy *copy, const struct block_header *header)
{
    struct cursor operations = read_section(copy, header->type == BLOCK_CALLS);

    while (operations.left >= sizeof(uint16_t)) {
        uint64_t operation = cursor_fixed(&operations, sizeof(uint16_t));

        copy->cut_calls +=
            operation == OP_ENTER_WIDE || (operation - OP_ENTER < copy->removal->is_counted.count &&
                                           copy->removal->is_counted.items[operation - OP_ENTER]);
    }
}

static void count_cut_events(struct trace_copy *copy)
{
    read_section(copy, SECTION_TIMES);
    copy->cut_events += kernel_events_in(&copy->section);
    read_section(copy, SECTION_EVENTS);
    copy->cut_samples += kernel_samples_in(&copy->section);
}

static bool describes_snapshot(const struct trace_copy *copy, enum entry_type type,
                               const union any_entry *entry)
{
    return type == ENTRY_RUN_END || (type == ENTRY_EARLY_CALL && !copy->keeps_calls) ||
           (type == ENTRY_FACT && (same_text(entry->fact.topic, "snapshot") ||
                                   same_text(entry->fact.topic, DROPPED_TOPIC)));
}

static void set_entries(struct trace_copy *copy, bytes_t *entries)
{
    copy->payload.count = 0;
    if (entries->count)
        section_put(&copy->payload, copy->writer->compressors.by_kind[SECTION_REPETITIVE],
                    entries->items, entries->count);
    array_free(entries);
}

/* Later snapshots use the names that came with this one. */
static void keep_names(struct trace_copy *copy)
{
    bytes_t kept = {0};

    for (struct cursor entries = read_section(copy, 0); entries.left;) {
        const uint8_t *start = entries.next;
        union any_entry entry;
        enum entry_type type = entry_read(&entries, &entry);

        if (!type)
            continue;
        if (!describes_snapshot(copy, type, &entry))
            bytes_put(&kept, start, entries.next - start);
        entry_free(type, &entry);
    }
    set_entries(copy, &kept);
}

static bool write_block(struct trace_copy *copy, struct block_header header)
{
    bytes_t block = {0};
    bool is_written;

    header.number = copy->written_blocks++;
    block_put(&block, header, &copy->payload);
    is_written = write(copy->descriptor, block.items, block.count) == (ssize_t)block.count;
    array_free(&block);
    return is_written;
}

/* A reader must know before the first gap in a thread's blocks that it is no damage. */
static bool announce_gaps(struct trace_copy *copy)
{
    bytes_t entries = {0};

    entry_put(&entries, ENTRY_FACT,
              &(struct fact_entry){DROPPED_TOPIC, "", "a snapshot was dropped", 1});
    set_entries(copy, &entries);
    return write_block(copy, copy->blocks.items[0].header);
}

static bool copy_blocks(struct trace_copy *copy)
{
    uint64_t earlier_runs_size = copy->blocks.items[0].offset;

    for (off_t done = 0; (uint64_t)done < earlier_runs_size;)
        if (sendfile(copy->descriptor, copy->writer->descriptor, &done, earlier_runs_size - done) <=
            0)
            return false;
    for (size_t number = 0; number < copy->blocks.count; number++) {
        const struct block *block = &copy->blocks.items[number];

        if (!block_read_payload(copy->writer->descriptor, block->offset, &block->header,
                                &copy->payload))
            return false;
        if (copy->is_cut[number] && has_calls(block))
            count_cut_calls(copy, &block->header);
        else if (copy->is_cut[number] && block->header.type == BLOCK_KERNEL)
            count_cut_events(copy);
        else if (block->header.type == BLOCK_ENTRIES && is_of_snapshot(copy, number))
            keep_names(copy);
        if (copy->is_cut[number] || !copy->payload.count)
            copy->removal->removed++;
        else if (!write_block(copy, block->header))
            return false;
        if (!number && copy->removal->is_first && !announce_gaps(copy))
            return false;
    }
    return true;
}

static bool make_copy(struct trace_copy *copy, const struct stat *status, struct error *error)
{
    int original = copy->writer->descriptor;
    AUTO_FREE char *path = path_of_descriptor(original), *path_now = NULL;
    AUTO_FREE char *temporary = path ? format_text("%s.XXXXXX", path) : NULL;
    bool is_done;

    copy->descriptor = path ? mkostemp(temporary, O_CLOEXEC) : open_scratch_file(error);
    /* The lock shows other recorders that the file is in use. */
    is_done =
        copy->descriptor >= 0 && flock(copy->descriptor, LOCK_EX | LOCK_NB) == 0 &&
        fchmod(copy->descriptor, status->st_mode) == 0 && copy_blocks(copy) &&
        (!path || ((path_now = path_of_descriptor(original)) && rename(temporary, path_now) == 0));
    if (is_done)
        dup3(copy->descriptor, original, O_CLOEXEC);
    else
        error_set(error, "cannot take a snapshot out of the trace: %m");
    if (!is_done && path && copy->descriptor >= 0)
        unlink(temporary);
    if (copy->descriptor >= 0)
        close(copy->descriptor);
    return is_done;
}

void remove_snapshot(struct snapshot_removal *removal)
{
    struct trace_writer *writer = removal->writer;
    struct trace_copy copy = {writer, removal, .decompressor = allocated(ZSTD_createDCtx())};
    struct stat status = {0};
    struct block block;

    fstat(writer->descriptor, &status);
    for (struct scanner scanner = scanner_start(writer->descriptor, status.st_size);
         scanner_next(&scanner, &block);)
        if (block.header.run == writer->run)
            array_add(&copy.blocks, block);
    copy.is_cut = allocate(copy.blocks.count, sizeof *copy.is_cut);
    choose_blocks(&copy);
    removal->is_done = copy.blocks.count && copy.blocks.count == writer->blocks
                           ? make_copy(&copy, &status, &removal->error)
                           : fail(&removal->error, "something else has changed the trace");
    if (removal->is_done) {
        writer->blocks = copy.written_blocks;
        writer->calls -= MIN(copy.cut_calls, writer->calls);
        writer->kernel_events -= MIN(copy.cut_events, writer->kernel_events);
        writer->samples -= MIN(copy.cut_samples, writer->samples);
        writer->size = lseek(writer->descriptor, 0, SEEK_END) - copy.blocks.items[0].offset;
    }
    ZSTD_freeDCtx(copy.decompressor);
    free(copy.is_cut);
    array_free(&copy.blocks);
    array_free(&copy.payload);
    array_free(&copy.section);
}
