#include "cmd/record/values/notes.h"

/* The records are in another core's cache. */
enum { PREFETCH_RECORDS = 64 };

static struct function_values *get_entry(const value_table_t *table, size_t index)
{
    return index < table->count ? table->items[index] : NULL;
}

void notes_add_probe(struct value_notes *notes, uint32_t probe, uint32_t function,
                     struct function_values *values)
{
    array_extend(&notes->by_probe, probe + 1);
    array_extend(&notes->by_function, function + 1);
    notes->by_probe.items[probe] = notes->by_function.items[function] = values;
}

void notes_deinit(struct value_notes *notes)
{
    array_for_each(values, &notes->by_probe) {
        if (*values) {
            shown_values_deinit(&(*values)->entry);
            shown_values_deinit(&(*values)->exit);
        }
        free(*values);
    }
    array_free(&notes->by_probe);
    array_free(&notes->by_function);
    array_free(&notes->payload);
    field_writer_deinit(&notes->writer);
}

static struct value_payload payload_for(const struct shown_values *values, struct cursor bytes)
{
    return (struct value_payload){bytes.next, bytes.left, values->capture.steps.count};
}

/* After tail calls the same registers hold the result of each, though one function's steps ran. */
static struct value_payload result_for(const struct function_values *values,
                                       const struct function_values *exiting, struct cursor bytes)
{
    struct value_payload payload = payload_for(&values->exit, bytes);

    if (values != exiting)
        payload.items = capture_common_steps(&values->exit.capture, &exiting->exit.capture);
    return payload;
}

static void attach(struct call_encoder *encoder, enum note_type type, struct cursor note)
{
    if (note.left)
        encoder_attach(encoder, type, note.next, note.left);
}

static struct cursor kept_payload(const struct value_notes *notes)
{
    return cursor_over(notes->payload.items, notes->payload.count - PAYLOAD_SLACK);
}

static void attach_result(void *context, struct call_encoder *encoder, uint32_t function)
{
    struct value_notes *notes = context;
    struct function_values *values = get_entry(&notes->by_function, function);

    if (values)
        attach(encoder, NOTE_RESULT,
               write_fields(&notes->writer, &values->exit,
                            result_for(values, notes->exiting, kept_payload(notes))));
}

bool notes_take(struct value_notes *notes, struct tracker *tracker, uint32_t tag,
                struct cursor payload)
{
    struct function_values *values = get_entry(&notes->by_probe, tag >> RECORD_DETAIL_SHIFT);
    uint8_t kind = tag;

    if (!values || (kind != RECORD_ENTER && kind != RECORD_ENTER_TAIL && kind != RECORD_EXIT))
        return false;
    notes->payload.count = 0;
    bytes_put(&notes->payload, payload.next, payload.left);
    array_extend(&notes->payload, payload.left + PAYLOAD_SLACK);
    if (kind == RECORD_EXIT) {
        notes->exiting = values;
        tracker->watcher = (struct exit_watcher){attach_result, notes};
    } else {
        attach(&tracker->encoder, NOTE_ARGUMENTS,
               write_fields(&notes->writer, &values->entry,
                            payload_for(&values->entry, kept_payload(notes))));
    }
    return true;
}

_Static_assert(PAYLOAD_SLACK <= RECORD_SIZE, "in a chunk, a record follows the payload");

/* A call's record, and what comes with it. */
struct valued_record {
    const struct record *record;
    uint32_t tag;
    struct function_values *values; /* null if it has no payload */
    struct cursor payload;
};

/* False unless it has values alone, or no payload at all. */
ALWAYS_INLINE bool read_record(const struct value_notes *notes, const struct record *first,
                               const struct record *end, struct valued_record *found)
{
    uint32_t tag = __atomic_load_n(&first->tag, __ATOMIC_RELAXED);
    size_t size = tag >> RECORD_DETAIL_SHIFT, records = 1 + howmany(size, RECORD_SIZE);
    struct part_header part;

    *found = (struct valued_record){.record = first, .tag = tag};
    if ((uint8_t)tag != RECORD_DATA)
        return true;
    if (!size || size > MAX_PAYLOAD_SIZE || records >= (size_t)(end - first))
        return false;
    part = *(const volatile struct part_header *)(first + 1);
    found->record = first + records;
    found->tag = __atomic_load_n(&found->record->tag, __ATOMIC_RELAXED);
    found->values = get_entry(&notes->by_probe, found->tag >> RECORD_DETAIL_SHIFT);
    found->payload = cursor_over((const uint8_t *)(first + 1) + sizeof part, part.size);
    return found->values && part.part == PART_VALUES &&
           sizeof part + roundup((size_t)part.size, PART_ALIGNMENT) == size;
}

/* Gathering a payload is the tracer's work, so it is charged to no call. */
ALWAYS_INLINE void batch_pause(struct encoder_batch *batch, uint64_t start_ns, uint64_t ns)
{
    uint64_t duration_ns = ns - MIN(MAX(start_ns, batch->top.now_ns), ns);

    batch_put(batch, OP_PAUSE, ns);
    bytes_put_varint(batch->operands, duration_ns);
    batch->top.stalled_ns += duration_ns;
}

ALWAYS_INLINE void batch_note(struct encoder_batch *batch, uint64_t ns, struct value_notes *notes,
                              enum note_type type, struct shown_values *values,
                              struct value_payload payload)
{
    if (!values->capture.values.count)
        return;
    batch_put(batch, OP_NOTE, ns);
    put_packed_note(&notes->writer, notes->trace, values, payload, type, batch->operands);
}

/* It holds the lock throughout, since writing a note can add a pattern to the trace. */
const struct record *notes_take_calls(struct value_notes *notes, struct tracker *tracker,
                                      const struct probes *probes, const struct timebase *timebase,
                                      const struct record *next, const struct record *end,
                                      uint64_t until_ns)
{
    const uint64_t from_ticks = timebase->from.ticks, most_ticks = timebase->to.ticks - from_ticks;
    const size_t most_operands = encoder_most_operands(&tracker->encoder);
    uint64_t calls = tracker->encoder.calls;
    struct valued_record call;
    struct encoder_batch batch;
    struct stack_frame *top;

    if (!tracker->open.frames.count)
        return next;
    batch = batch_begin(&tracker->encoder);
    array_reserve(&tracker->open.frames, tracker->open.frames.count + batch.end - batch.next);
    top = array_last(&tracker->open.frames);
    for (; next < end && read_record(notes, next, end, &call); next = call.record + 1) {
        uint64_t ticks = record_ticks_since(call.record, from_ticks);
        bool is_timed = call.values && record_value(next);
        uint64_t start_ticks = is_timed ? record_ticks_since(next, from_ticks) : 0;
        uint64_t ns = MAX(timebase_ns(timebase, ticks), batch.top.now_ns);
        uint64_t slot = record_value(call.record);
        uint32_t probe = call.tag >> RECORD_DETAIL_SHIFT, function;
        uint8_t kind = call.tag;
        size_t ending = 0;

        __builtin_prefetch(next + PREFETCH_RECORDS);
        __builtin_prefetch(next + PREFETCH_RECORDS + 4);
        if (unlikely(MAX(ticks, start_ticks) > most_ticks || ns > until_ns ||
                     probe >= probes->meanings.count || !probes->meanings.items[probe].known))
            break;
        function = probes->meanings.items[probe].function;
        if (kind == RECORD_EXIT && is_exit_of(top, kind, function, slot) &&
            !first_ended(top)->is_root)
            ending = top->tail_calls + 1;
        else if (unlikely(!(kind == RECORD_ENTER ? is_callee(top, slot, false)
                                                 : is_nested_tail_call(top, kind, slot)) ||
                          function > LAST_BATCH_FUNCTION))
            break;
        /* A pause, and a note and an operation for each call. */
        if (unlikely(

                1 + 2 * MAX(ending, 1) > batch.end - batch.next ||
                batch.operands->count > most_operands))
            break;
        if (unlikely(is_timed))
            batch_pause(&batch, timebase_ns(timebase, start_ticks), ns);
        if (!ending) {
            if (call.values)
                batch_note(&batch, ns, notes, NOTE_ARGUMENTS, &call.values->entry,
                           payload_for(&call.values->entry, call.payload));
            top[1] = kind == RECORD_ENTER ? call_frame(kind, function, slot, false)
                                          : tail_frame(top, function, slot);
            top++;
            batch_enter(&batch, ns, function);
            calls++;
        }
        for (; ending; ending--, top--) {
            struct function_values *values =
                call.values ? get_entry(&notes->by_function, top->function) : NULL;

            if (values)
                batch_note(&batch, ns, notes, NOTE_RESULT, &values->exit,
                           result_for(values, call.values, call.payload));
            batch_return(&batch, ns);
        }
    }
    tracker->open.frames.count = top + 1 - tracker->open.frames.items;
    batch_end(&tracker->encoder, &batch);
    /* A batch takes every operation for an entry or a return. */
    tracker->encoder.calls = calls;
    return next;
}
