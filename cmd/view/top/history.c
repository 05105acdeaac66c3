#include "cmd/view/top/history.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/base/text.h"
#include "utils/trace/read/trace.h"
#include "utils/trace/write/writer.h"

/* Each takes a descriptor. */
enum { MOST_EXCERPTS = 600, MOST_BYTES = 256 << 20 };

struct joining {
    struct trace_writer writer;
    ZSTD_DCtx *decompressor;
    bytes_t entries;
    /* By an excerpt's id of a thread, which a later thread may get again. */
    ARRAY(struct joined_thread {
        uint64_t tid;
        uint32_t id;
        bool has_blocks;
    })
    threads;
};

static void drop_oldest(struct history *history)
{
    struct kept_excerpt *oldest = history->excerpts.items;

    close(oldest->descriptor);
    history->size -= oldest->size;
    history->length_ns -= oldest->length_ns;
    memmove(oldest, oldest + 1, --history->excerpts.count * sizeof *oldest);
}

void history_add(struct history *history, int descriptor, uint64_t length_ns)
{
    struct stat status = {0};

    fstat(descriptor, &status);
    array_add(&history->excerpts, {descriptor, status.st_size, length_ns});
    history->size += status.st_size;
    history->length_ns += length_ns;
    /* Intervals are never of quite the same length. */
    while (history->excerpts.count > 1 &&
           (history->length_ns - history->excerpts.items->length_ns / 2 > history->wanted_ns ||
            history->size > MOST_BYTES || history->excerpts.count > MOST_EXCERPTS))
        drop_oldest(history);
}

struct history history_end(const struct history *history, uint64_t most_bytes)
{
    struct history end = *history;

    for (; end.excerpts.count > 2 && end.size > most_bytes; end.excerpts.count--) {
        end.size -= end.excerpts.items->size;
        end.length_ns -= end.excerpts.items++->length_ns;
    }
    return end;
}

void history_clear(struct history *history)
{
    while (history->excerpts.count)
        drop_oldest(history);
    array_free(&history->excerpts);
}

static bool open_excerpt(struct trace *trace, const struct kept_excerpt *excerpt,
                         struct error *error)
{
    return trace_open_descriptor(trace, fcntl(excerpt->descriptor, F_DUPFD_CLOEXEC, 0),
                                 "a temporary trace", NULL, error);
}

static void join_threads(struct joining *joining, const struct trace *trace)
{
    array_extend(&joining->threads, trace->threads.count);
    array_for_each(thread, &trace->threads) {
        struct joined_thread *joined = &joining->threads.items[thread - trace->threads.items];
        struct thread_entry entry = thread->entry;
        bool starts_again = joined->has_blocks && thread->last_offset && !thread->restart.offset;

        if (thread->is_hidden)
            continue;
        if (joined->tid != entry.tid || starts_again)
            *joined = (struct joined_thread){entry.tid, joining->writer.threads++, false};
        joined->has_blocks |= thread->last_offset != 0;
        entry.id = joined->id;
        trace_writer_add(&joining->writer, ENTRY_THREAD, &entry);
    }
}

/* The last excerpt has all that the earlier ones have of these. */
static void copy_names(struct joining *joining, const struct trace *trace)
{
    struct scanner scanner = trace_scan(trace);
    bytes_t payload = {0};

    for (struct block block; scanner_next(&scanner, &block);) {
        struct cursor sections, entries;

        if (block.header.type != BLOCK_ENTRIES ||
            !block_read_payload(trace->descriptor, block.offset, &block.header, &payload))
            continue;
        sections = cursor_over(payload.items, payload.count);
        if (!section_read(&sections, joining->decompressor, MAX_BLOCK_SIZE, &joining->entries))
            continue;
        for (entries = cursor_over(joining->entries.items, joining->entries.count); entries.left;) {
            union any_entry entry;
            enum entry_type type = entry_read(&entries, &entry);

            if (!type)
                continue;
            if (entry_outlasts_file(type) && type != ENTRY_THREAD)
                trace_writer_add(&joining->writer, type, &entry);
            entry_free(type, &entry);
        }
    }
    array_free(&payload);
}

static void copy_events(struct joining *joining, const struct trace *trace)
{
    struct trace_writer *writer = &joining->writer;
    struct scanner scanner = trace_scan(trace);

    join_threads(joining, trace);
    array_for_each(loss, &trace->losses)
        trace_writer_add(writer, ENTRY_LOSS, loss);
    array_for_each(count, &trace->counts)
        trace_writer_add(writer, ENTRY_COUNT,
                         &(struct count_entry){joining->threads.items[count->thread].id,
                                               count->function, count->calls});
    trace_writer_begin_block(writer);
    for (struct block block; scanner_next(&scanner, &block); writer->payload.count = 0) {
        if (block.header.type == BLOCK_ENTRIES ||
            !block_read_payload(trace->descriptor, block.offset, &block.header, &writer->payload))
            continue;
        if (has_calls(&block))
            block.header.thread = joining->threads.items[block.header.thread].id;
        trace_writer_end_block(writer, block.header);
    }
}

/* One is open at a time, since each has all the names. */
static bool copy_excerpts(struct joining *joining, const struct history *history,
                          struct error *error)
{
    array_for_each(excerpt, &history->excerpts) {
        struct trace trace;

        if (!open_excerpt(&trace, excerpt, error))
            return false;
        copy_events(joining, &trace);
        trace_close(&trace);
    }
    return true;
}

bool history_write(const struct history *history, int descriptor, const char *name,
                   struct error *error)
{
    const struct kept_excerpt *newest = array_last(&history->excerpts);
    uint64_t earlier_ns = history->length_ns - newest->length_ns;
    struct joining joining = {0};
    struct run_start start;
    struct trace last;
    bool is_copied;

    if (!open_excerpt(&last, newest, error))
        return false;
    start = last.runs.items->start;
    start.start_ns -= earlier_ns;
    start.date_ns -= earlier_ns;
    joining.decompressor = allocated(ZSTD_createDCtx());
    trace_writer_init(&joining.writer, descriptor, &start);
    trace_writer_spare_disk(&joining.writer);
    copy_names(&joining, &last);
    is_copied = copy_excerpts(&joining, history, error);
    trace_writer_deinit(&joining.writer, is_copied ? &last.runs.items->end : NULL);
    ZSTD_freeDCtx(joining.decompressor);
    array_free(&joining.entries);
    array_free(&joining.threads);
    trace_close(&last);
    errno = joining.writer.failure;
    return is_copied && (!errno || fail(error, "cannot write %s: %m", name));
}
