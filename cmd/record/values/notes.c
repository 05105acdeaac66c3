#include "cmd/record/values/notes.h"

static struct function_values *get_entry(const value_table_t *table, size_t index)
{
    return index < table->count ? table->items[index] : NULL;
}

static struct function_values *values_for_tag(const struct value_notes *notes, uint32_t tag)
{
    return get_entry(&notes->by_probe, probes_hook_of(notes->probes, tag >> RECORD_DETAIL_SHIFT));
}

void notes_add_probe(struct value_notes *notes, uint32_t probe, uint32_t function,
                     struct function_values *values)
{
    array_extend(&notes->by_probe, probe + 1);
    notes->by_probe.items[probe] = values;
    if (values->event_name)
        return;
    array_extend(&notes->by_function, function + 1);
    notes->by_function.items[function] = values;
}

void notes_deinit(struct value_notes *notes)
{
    array_for_each(values, &notes->by_probe) {
        if (*values) {
            shown_values_deinit(&(*values)->entry);
            shown_values_deinit(&(*values)->exit);
            free((*values)->event_name);
        }
        free(*values);
    }
    array_free(&notes->by_probe);
    array_free(&notes->by_function);
    array_free(&notes->bytes);
    shortcuts_deinit(&notes->shortcuts);
    field_writer_deinit(&notes->writer);
}

static struct value_payload read_payload(uint32_t missing, const uint8_t *bytes, size_t size)
{
    struct value_payload payload = {bytes, size, missing};

    if (missing & MORE_MISSING && size >= sizeof payload.missing) {
        payload.size -= sizeof payload.missing;
        memcpy(&payload.missing, bytes + payload.size, sizeof payload.missing);
    }
    return payload;
}

/* After tail calls the same registers hold the result of each, though one function's steps ran. */
static struct value_payload result_for(const struct function_values *values,
                                       const struct function_values *exiting,
                                       struct value_payload payload)
{
    if (values != exiting)
        payload.missing |= ~(step_set_t)0
                           << capture_common_steps(&values->exit.capture, &exiting->exit.capture);
    return payload;
}

static void attach(struct call_encoder *encoder, enum note_type type, struct cursor note)
{
    if (note.left)
        encoder_attach(encoder, type, note.next, note.left);
}

static void attach_result(void *context, struct call_encoder *encoder, uint32_t function)
{
    struct value_notes *notes = context;
    struct function_values *values = get_entry(&notes->by_function, function);

    if (values) {
        struct value_payload result = result_for(values, notes->exiting, notes->payload);

        attach(encoder, NOTE_RESULT, write_fields(&notes->writer, &values->exit, &result));
    }
}

bool notes_take(struct value_notes *notes, struct tracker *tracker, uint64_t ns, uint32_t tag,
                uint32_t missing, struct cursor payload)
{
    struct function_values *values = values_for_tag(notes, tag);
    uint8_t kind = tag;

    if (!values || (values->event_name
                        ? kind != RECORD_MARK
                        : kind != RECORD_ENTER && kind != RECORD_ENTER_TAIL && kind != RECORD_EXIT))
        return false;
    notes->bytes.count = 0;
    bytes_put(&notes->bytes, payload.next, payload.left);
    array_extend(&notes->bytes, payload.left + PACKING_SIZE);
    notes->payload = read_payload(missing, notes->bytes.items, payload.left);
    if (kind == RECORD_MARK) {
        tracker_mark(tracker, ns, values->event_name,
                     write_fields(&notes->writer, &values->entry, &notes->payload));
    } else if (kind == RECORD_EXIT) {
        notes->exiting = values;
        tracker->watcher = (struct exit_watcher){attach_result, notes};
    } else {
        attach(&tracker->encoder, NOTE_ARGUMENTS,
               write_fields(&notes->writer, &values->entry, &notes->payload));
    }
    return true;
}

_Static_assert(PACKING_SIZE <= RECORD_SIZE, "in a chunk, a record follows the payload");

/* A call's record, and what comes with it. */
struct valued_record {
    const struct record *record;
    uint32_t tag;
    uint32_t function;
    uint16_t site;
    uint64_t ns;
    /* The rest are set only if it has a payload. */
    struct function_values *values;
    struct part_header header;
    struct value_payload payload;
};

/* False unless it has values alone, or no payload at all. */
static bool read_record(const struct value_notes *notes, const struct record *first,
                        const struct record *end, struct valued_record *found)
{
    uint32_t tag = tag_of(first);
    size_t size = tag >> RECORD_DETAIL_SHIFT, records = 1 + howmany(size, RECORD_SIZE);
    struct part_header header;

    found->record = first;
    found->tag = tag;
    found->values = NULL;
    if ((uint8_t)tag != RECORD_DATA)
        return true;
    if (!size || size > MAX_PAYLOAD_SIZE || records >= (size_t)(end - first))
        return false;
    found->header = header = *(const volatile struct part_header *)(first + 1);
    found->record = first + records;
    found->tag = tag_of(found->record);
    found->values = values_for_tag(notes, found->tag);
    if (!found->values || header.part != PART_VALUES || sizeof header + header.size != size)
        return false;
    found->payload =
        read_payload(header.missing, (const uint8_t *)(first + 1) + sizeof header, header.size);
    return true;
}

/* Gathering a payload is the tracer's work, so it is charged to no call. */
static void batch_pause(struct encoder_batch *batch, uint64_t start_ns, uint64_t ns)
{
    uint64_t duration_ns = ns - MIN(MAX(start_ns, batch->top.now_ns), ns);

    batch_put_other(batch, OP_PAUSE, ns);
    bytes_put_varint(batch->operands, duration_ns);
    batch->top.stalled_ns += duration_ns;
}

/* For a call of the function that has these values. */
static void batch_note(struct encoder_batch *batch, struct value_notes *notes,
                       const struct valued_record *call, struct function_values *values)
{
    bool is_exit = (uint8_t)call->tag == RECORD_EXIT;
    struct shown_values *shown = is_exit ? &values->exit : &values->entry;
    struct value_payload payload = result_for(values, call->values, call->payload);
    bytes_t *operands = batch->operands;
    const struct form *form;
    size_t start;

    if (!shown->capture.values.count)
        return;
    batch_put_other(batch, OP_NOTE, call->ns);
    start = operands->count;
    form = put_packed_note(&notes->writer, notes->trace, shown, &payload,
                           is_exit ? NOTE_RESULT : NOTE_ARGUMENTS, operands);
    if (form && form->is_simple && values == call->values)
        shortcuts_learn(
            &notes->shortcuts,
            &(struct written_note){call->tag, call->header, call->function, call->site, form,
                                   cursor_over(operands->items + start, operands->count - start)});
}

static void batch_call(struct loop_state *state, struct value_notes *notes,
                       const struct valued_record *call, uint64_t slot, size_t ending)
{
    if (!ending) {
        if (call->values)
            batch_note(&state->batch, notes, call, call->values);
        state->top[1] = (uint8_t)call->tag == RECORD_ENTER
                            ? call_frame(RECORD_ENTER, call->function, slot, false)
                            : tail_frame(state->top, call->function, slot);
        state->top++;
        batch_enter(&state->batch, call->ns, call->function, call->site);
    }
    for (; ending; ending--, state->top--) {
        struct function_values *values =
            call->values ? get_entry(&notes->by_function, state->top->function) : NULL;

        if (values)
            batch_note(&state->batch, notes, call, values);
        batch_return(&state->batch, call->ns);
    }
}

/* Takes one record that fits the innermost call, with its payload. */
static bool take_one(struct value_notes *notes, const struct loop_limits *limits,
                     struct loop_state *state)
{
    struct encoder_batch *batch = &state->batch;
    const struct probe_meaning *probe;
    struct valued_record call;
    uint64_t slot, start_ns = 0;
    size_t ending = 0;
    uint32_t kind;
    bool is_timed;

    if (state->next == state->end || !read_record(notes, state->next, state->end, &call))
        return false;
    kind = kind_of(call.tag);
    probe = &limits->meanings[call.tag >> RECORD_DETAIL_SHIFT];
    slot = slot_of(call.record);
    is_timed = call.values && slot_of(state->next);
    if (!record_is_call(kind) || !is_known(probe) ||
        !time_of(&limits->clock, call.record, &call.ns) ||
        (is_timed && !time_of(&limits->clock, state->next, &start_ns)))
        return false;
    call.ns = MAX(call.ns, batch->top.now_ns);
    call.function = probe->function;
    call.site = probe->site;
    if (kind == RECORD_EXIT && is_exit_of(state->top, kind, call.function, slot) &&
        !first_ended(state->top)->is_root)
        ending = state->top->tail_calls + 1;
    else if (!is_plain_entry(state->top, kind, call.function, slot))
        return false;
    /* A pause, and a note and an operation for each call. */
    if (1 + 2 * MAX(ending, 1) > batch->end - batch->next ||
        batch->operands->count > limits->most_operands)
        return false;
    if (is_timed)
        batch_pause(batch, start_ns, call.ns);
    batch_call(state, notes, &call, slot, ending);
    state->next = call.record + 1;
    return true;
}

/*
 * The loops take no outermost call, and those are most calls where few functions are traced. So for
 * one batch, they get a caller that is not in the trace, and that no record can end.
 */
static bool add_false_caller(struct tracker *tracker)
{
    struct open_calls *open = &tracker->open;
    struct stack_frame root = *open->frames.items;

    if (open->frames.count > 1 || open->segments.items->kind != STACK_OWN ||
        (tracker->context && root.slot >= tracker->context->fits_below))
        return false;
    *open->frames.items = call_frame(RECORD_ENTER, UINT32_MAX, root.slot + 1, true);
    root.is_root = false;
    array_add(&open->frames, root);
    return true;
}

static void remove_false_caller(struct open_calls *open)
{
    struct stack_frame *frames = open->frames.items;

    memmove(frames, frames + 1, --open->frames.count * sizeof *frames);
    frames->is_root = true;
    open->segments.count = open->frames.count > 0;
}

static const struct record *take_batch(struct value_notes *notes, struct tracker *tracker,
                                       const struct loop_limits *limits, const struct record *next,
                                       const struct record *end)
{
    struct call_encoder *encoder = &tracker->encoder;
    struct loop_state state = {.next = next, .end = end, .batch = batch_begin(encoder)};
    bool has_false_caller = add_false_caller(tracker);

    array_reserve(&tracker->open.frames,
                  tracker->open.frames.count + state.batch.end - state.batch.next);
    state.top = array_last(&tracker->open.frames);
    do
        shortcuts_take_calls(&notes->shortcuts, notes->writer.scalars, limits, &state);
    while (take_one(notes, limits, &state));
    tracker->open.frames.count = state.top + 1 - tracker->open.frames.items;
    if (has_false_caller)
        remove_false_caller(&tracker->open);
    batch_end(encoder, &state.batch);
    return state.next;
}

/* It holds the lock throughout, since writing a note can add a pattern to the trace. */
const struct record *notes_take_calls(struct value_notes *notes, struct tracker *tracker,
                                      const struct probes *probes, const struct timebase *timebase,
                                      const struct record *next, const struct record *end,
                                      uint64_t until_ns)
{
    const struct loop_limits limits = {probes->meanings.items, clock_until(timebase, until_ns),
                                       encoder_most_operands(&tracker->encoder)};

    for (const struct record *before = NULL; next != before && tracker->open.frames.count;)
        next = take_batch(notes, tracker, &limits, before = next, end);
    return next;
}
