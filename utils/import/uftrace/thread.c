/* Nests one thread's records into calls, by their depths, and writes them. */
#include <inttypes.h>

#include "utils/base/activity.h"
#include "utils/import/uftrace/records.h"
#include "utils/import/uftrace/values.h"
#include "utils/symbol/name.h"
#include "utils/trace/note.h"

#define DAMAGE_CAUSE "a file in the folder is damaged or cut short"

enum { PREFETCH_DISTANCE = 1024 };

struct uftrace_thread {
    struct uftrace_recording *recording;
    struct import_job *import;
    const char *file_name;
    struct foreign_file file;
    struct record_reader reader;
    struct imported_task *task;

    /* Each program that it runs is a thread of the trace. */
    const struct space *space; /* null before the first */
    struct thread_entry entry;
    struct call_encoder encoder;
    uint64_t now_ns;
    /* For each open call, the depth of its children; before those, 0 for the outermost. */
    ARRAY(uint32_t) depths;
    bool knows_callers;
    bool has_gap;
    uint64_t lost_records;
    bytes_t note;
};

static size_t open_calls(const struct uftrace_thread *thread)
{
    return thread->encoder.stack.calls.count;
}

/* Ends the calls at this depth and deeper. */
static void end_calls(struct uftrace_thread *thread, uint32_t depth, enum call_end end)
{
    for (; open_calls(thread) && *array_last(&thread->depths) > depth; thread->depths.count--)
        encoder_leave(&thread->encoder, thread->now_ns, end);
}

static void advance(struct uftrace_thread *thread, uint64_t time_ns)
{
    struct off_cpu_stretch stretch;

    while (task_take_off_cpu(thread->task, thread->now_ns, time_ns, &stretch))
        if (open_calls(thread))
            encoder_off_cpu(&thread->encoder, stretch.start_ns, stretch.end_ns,
                            import_schedule_function(thread->import, stretch.kind));
    thread->now_ns = MAX(thread->now_ns, time_ns);
}

static void show_gap(struct uftrace_thread *thread)
{
    if (thread->has_gap)
        encoder_gap(&thread->encoder, thread->now_ns, thread->lost_records);
    thread->has_gap = false;
    thread->lost_records = 0;
}

static void end_program(struct uftrace_thread *thread)
{
    const char *name = task_name_at(thread->task, thread->now_ns);

    if (!thread->space)
        return;
    end_calls(thread, 0, CALL_UNFINISHED);
    show_gap(thread);
    encoder_deinit(&thread->encoder);
    if (*name) {
        thread->entry.name = name;
        trace_writer_add(&thread->import->writer, ENTRY_THREAD, &thread->entry);
    }
    thread->recording->last_ns = MAX(thread->recording->last_ns, thread->now_ns);
}

static const char *program_name(const struct space *space)
{
    for (; space; space = space->inherited) {
        array_for_each(mapping, &space->mappings) {
            const struct uftrace_module *module = mapping->file;

            if (module->entry.is_program)
                return basename(module->entry.path);
        }
    }
    return "";
}

static void begin_program(struct uftrace_thread *thread, const struct space *space)
{
    thread->space = space;
    thread->knows_callers = false;
    thread->entry.name = program_name(space);
    /* uftrace does not see the fork inside posix_spawn, but the kernel does. */
    thread->entry.parent_pid =
        space->parent_pid ?: task_of(&thread->recording->history.tasks, space->pid)->parent_pid;
    thread->entry.id = trace_writer_add_thread(&thread->import->writer, thread->entry);
    encoder_init(&thread->encoder, &thread->import->writer, thread->entry.id);
}

/* After a fork or a loss, records start inside calls. Their exits, further on, say which. */
static void inherit_callers(struct uftrace_thread *thread, const struct uftrace_record *first)
{
    struct uftrace_record record = *first;
    uint32_t unknown = first->depth + (first->type == UFTRACE_EXIT);
    ARRAY(struct uftrace_record) exits = {0};
    struct record_reader ahead;

    thread->knows_callers = true;
    if (!unknown)
        return;
    record_reader_init(&ahead, thread->recording, thread->reader.pid, thread->reader.bytes);
    ahead.time_ns = first->time_ns;
    ahead.depth = first->depth;
    do {
        if (record.type == UFTRACE_EXIT && record.depth < unknown)
            array_add(&exits, record);
        if (record.function)
            unknown = MIN(unknown, record.depth);
    } while (unknown && record_reader_next(&ahead, &record) && record.type != UFTRACE_LOST &&
             record.type != UFTRACE_DAMAGE && ahead.space == thread->space);
    for (size_t i = exits.count; i--;) {
        encoder_inherit(&thread->encoder, thread->now_ns, exits.items[i].function->id);
        array_add(&thread->depths, exits.items[i].depth + 1);
    }
    array_free(&exits);
    record_reader_deinit(&ahead);
}

static void attach_values(struct uftrace_thread *thread, struct uftrace_record *record,
                          enum note_type type)
{
    if (record->has_unknown_values) {
        AUTO_FREE char *name = short_name(record->function->symbol);

        import_warn(thread->import,
                    "%s does not say how the values of %s are laid out: they are "
                    "left out",
                    thread->recording->modules.folder, name);
    }
    if (!record->specs)
        return;
    thread->note.count = 0;
    uftrace_read_values(&record->data, record->specs, &thread->note);
    encoder_attach(&thread->encoder, type, thread->note.items, thread->note.count);
}

static void take_call(struct uftrace_thread *thread, struct uftrace_record *record)
{
    if (!thread->knows_callers)
        inherit_callers(thread, record);
    end_calls(thread, record->depth + (record->type == UFTRACE_EXIT), CALL_UNWOUND);
    if (record->type == UFTRACE_ENTRY) {
        /* One place is kept for time off the CPU. */
        if (open_calls(thread) >= MAX_DEPTH - 1)
            return;
        attach_values(thread, record, NOTE_ARGUMENTS);
        encoder_enter(&thread->encoder, thread->now_ns, record->function->id);
        array_add(&thread->depths, record->depth + 1);
    } else if (open_calls(thread) && *array_last(&thread->depths) == record->depth + 1) {
        /* After a longjmp, setjmp returns again in the place of another call. */
        bool is_own = array_last(&thread->encoder.stack.calls)->function == record->function->id;

        if (is_own)
            attach_values(thread, record, NOTE_RESULT);
        end_calls(thread, record->depth, is_own ? CALL_RETURNED : CALL_UNWOUND);
    }
}

static void take_event(struct uftrace_thread *thread, const struct uftrace_record *record)
{
    thread->note.count = 0;
    if (uftrace_read_event(record->number, record->data, &thread->note))
        encoder_note(&thread->encoder, thread->now_ns, NOTE_MARK, thread->note.items,
                     thread->note.count);
    else
        import_warn(thread->import,
                    "%s has events with the id %" PRIu64 ", which ftr does not read",
                    thread->recording->modules.folder, record->number);
}

static void take_loss(struct uftrace_thread *thread, const struct uftrace_record *record)
{
    if (record->type == UFTRACE_LOST) {
        import_loss(thread->import, record->number, "uftrace could not keep up");
        thread->lost_records += record->number;
    } else {
        import_warn(thread->import, "%s/%s is damaged or cut short at byte %" PRIu64,
                    thread->recording->modules.folder, thread->file_name,
                    thread->file.size - record->number);
        import_loss(thread->import, 0, DAMAGE_CAUSE);
    }
    end_calls(thread, 0, CALL_UNFINISHED);
    thread->has_gap = true;
    thread->knows_callers = false;
}

static void take_record(struct uftrace_thread *thread, struct uftrace_record *record)
{
    if (record->type == UFTRACE_LOST || record->type == UFTRACE_DAMAGE) {
        take_loss(thread, record);
        return;
    }
    if (thread->space != thread->reader.space) {
        end_program(thread);
        begin_program(thread, thread->reader.space);
    }
    advance(thread, record->time_ns);
    show_gap(thread);
    if (record->type == UFTRACE_EVENT)
        take_event(thread, record);
    else
        take_call(thread, record);
}

/* The hot loop, for entries and exits that need nothing more. False if it stopped at another. */
static bool take_plain_records(struct uftrace_thread *thread)
{
    const uint64_t shape_bits = (1 << WORD_ADDRESS_SHIFT) - 1;
    const uint64_t skipped_bit = thread->import->skips_values ? WORD_HAS_DATA : 0;
    struct record_reader *reader = &thread->reader;
    struct cached_address *cache = reader->cache;
    struct encoder_batch batch = batch_begin(&thread->encoder);
    uint64_t end_ns = MIN(reader->cache_end_ns, thread->recording->latest_ns);
    struct cursor bytes = reader->bytes;
    size_t first = batch.next;
    uint32_t *depth;

    end_ns = MIN(end_ns, task_next_off_cpu_ns(thread->task));
    array_reserve(&thread->depths, thread->depths.count + BATCH_EVENTS);
    depth = array_last(&thread->depths);
    while (batch.next < batch.end) {
        struct cursor rest = bytes;
        uint64_t time_ns = cursor_word(&rest), word = cursor_word(&rest);
        uint64_t entry_shape = (uint64_t)*depth << WORD_DEPTH_SHIFT | WORD_MAGIC;
        struct cached_address *cached = cache_place(cache, word >> WORD_ADDRESS_SHIFT);

        __builtin_prefetch((const void *)((uintptr_t)bytes.next + PREFETCH_DISTANCE));
        if (unlikely(time_ns < batch.top.now_ns || time_ns >= end_ns ||
                     cached->key != (word >> WORD_ADDRESS_SHIFT) + 1))
            break;
        if (word & skipped_bit) {
            enum value_side side = word & UFTRACE_EXIT ? RESULT : ARGUMENTS;
            size_t size = cached->values_size[side]
                              ?: record_values_size(reader, cached, side, rest.next, rest.left);

            cursor_skip(&rest, size);
            if (unlikely(!size || !starts_with_record(reader, rest)))
                break;
            word ^= skipped_bit;
        }
        if ((word & shape_bits) == entry_shape && cached->function <= LAST_BATCH_FUNCTION) {
            batch_enter(&batch, time_ns, cached->function, 0);
            depth[1] = depth[0] + 1;
            depth++;
        } else if ((word & shape_bits) == entry_shape - (1 << WORD_DEPTH_SHIFT) + UFTRACE_EXIT &&
                   batch.top.end[-1].function == cached->function) {
            batch_return(&batch, time_ns);
            depth--;
        } else {
            break;
        }
        bytes = rest;
    }
    batch_end(&thread->encoder, &batch);
    if (batch.next == first)
        return false;
    thread->depths.count = depth - thread->depths.items + 1;
    thread->now_ns = reader->time_ns = batch.top.now_ns;
    reader->depth = *depth;
    reader->bytes = bytes;
    return batch.next == batch.end;
}

static void take_records(struct uftrace_thread *thread)
{
    struct uftrace_record record;

    while (record_reader_next(&thread->reader, &record)) {
        if (thread->import->skips_values)
            record.specs = NULL;
        take_record(thread, &record);
        while (thread->knows_callers && !record.specs && take_plain_records(thread))
            continue;
        foreign_release(&thread->file, &thread->reader.bytes);
        activity_reach(trace_writer_size(&thread->import->writer));
    }
    if (thread->space && thread->task->exit_ns <= thread->recording->latest_ns &&
        thread->task->exit_ns < thread->space->end_ns && open_calls(thread))
        advance(thread, thread->task->exit_ns);
    end_program(thread);
}

void uftrace_convert_thread(struct uftrace_recording *recording, uint32_t tid, const char *name)
{
    struct imported_task *task = task_of(&recording->history.tasks, tid);
    struct uftrace_thread thread = {.recording = recording,
                                    .import = recording->import,
                                    .file_name = name,
                                    .task = task,
                                    .entry = {.pid = task->pid ? task->pid : tid, .tid = tid}};
    struct error error;

    if (!foreign_open_in(&thread.file, recording->modules.folder, name, &error)) {
        import_warn(recording->import, "%s", error.text);
        import_loss(recording->import, 0, DAMAGE_CAUSE);
        return;
    }
    array_add(&thread.depths, 0);
    record_reader_init(&thread.reader, recording, thread.entry.pid, foreign_bytes(&thread.file));
    take_records(&thread);
    record_reader_deinit(&thread.reader);
    array_free(&thread.depths);
    array_free(&thread.note);
    foreign_close(&thread.file);
}
