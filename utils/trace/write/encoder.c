#include "utils/trace/write/encoder.h"

/* Most threads of a program with thousands make few calls. */
enum { FIRST_CAPACITY = 256 };
/* Muting sees calls only when they are flushed, and the program pays for its hooks until then. */
enum { MOST_DIVERTED_EVENTS = 1 << 14 };
enum { SHALLOW_STACK = 256, EVENTS_PER_OPEN_CALL = 16 };

void encoder_init(struct call_encoder *encoder, struct trace_writer *writer, uint32_t thread)
{
    *encoder = (struct call_encoder){
        .writer = writer, .header.thread = thread, .most_events = writer->block_events};
}

void encoder_take_over(struct call_encoder *encoder, const struct call_encoder *earlier)
{
    encoder->header.sequence = earlier->header.sequence;
    encoder->stack.now_ns = earlier->stack.now_ns;
    encoder->has_started = earlier->has_started;
    encoder->has_written = earlier->has_written;
    encoder->file = earlier->file;
}

static void pack(const struct call_encoder *encoder, const struct compressors *compressors,
                 bytes_t *payload)
{
    ZSTD_CCtx *repetitive = compressors->by_kind[SECTION_REPETITIVE];
    bool has_values = encoder->operands.count > 2 * encoder->count;

    if (encoder->header.type == BLOCK_CALLS)
        section_put(payload, repetitive, encoder->first_stack.items, encoder->first_stack.count);
    section_put(payload, repetitive, encoder->operations, encoder->count * sizeof(uint16_t));
    section_put(payload, compressors->by_kind[SECTION_NOISE], encoder->steps, encoder->count);
    section_put(payload, has_values ? compressors->by_kind[SECTION_VALUES] : repetitive,
                encoder->operands.items, encoder->operands.count);
    if (!encoder->writer->has_sites)
        return;
    section_put(payload, repetitive, encoder->sites, encoder->count * sizeof *encoder->sites);
    if (encoder->header.type == BLOCK_CALLS)
        section_put(payload, repetitive, encoder->first_sites.items, encoder->first_sites.count);
}

static void write_block(struct call_encoder *encoder)
{
    struct trace_writer *writer = encoder->writer;

    trace_writer_begin_block(writer);
    if (encoder->packed.count)
        bytes_put(&writer->payload, encoder->packed.items, encoder->packed.count);
    else
        pack(encoder, &writer->compressors, &writer->payload);
    array_free(&encoder->packed);
    encoder->header.end_ns = encoder->stack.now_ns;
    trace_writer_end_block(writer, encoder->header);
    encoder->header.sequence++;
    encoder->events_since_stack += encoder->count;
    if (writer->is_full)
        return;
    writer->calls += encoder->calls;
    writer->blocks_of_calls++;
    writer->active_threads += !encoder->has_written;
    encoder->has_written = true;
}

static bool is_diverted(const struct call_encoder *encoder)
{
    return encoder->has_started && encoder->writer->hooks.on_calls && !encoder->is_final;
}

void encoder_pack_if_full(struct call_encoder *encoder, const struct compressors *compressors)
{
    /* Then neither a batch nor any other event can be added before a flush. */
    if (encoder->count == encoder->capacity && encoder->count >= encoder->most_events &&
        !is_diverted(encoder) && !encoder->packed.count)
        pack(encoder, compressors, &encoder->packed);
}

/* The stack's copies must take no more space or time than the events between them do. */
static bool is_worth_a_stack(const struct call_encoder *encoder, uint64_t events)
{
    size_t depth = encoder->stack.calls.count;

    return depth <= SHALLOW_STACK || events >= EVENTS_PER_OPEN_CALL * depth;
}

void encoder_clear(struct call_encoder *encoder)
{
    if (encoder->count)
        memset(encoder->sites, 0, encoder->count * sizeof *encoder->sites);
    encoder->calls = encoder->count = 0;
    encoder->operands.count = encoder->first_stack.count = encoder->first_sites.count = 0;
}

static void flush(struct call_encoder *encoder, enum flush_reason reason)
{
    /* A block that is not for the file may be of any length, so it needs no continuation. */
    if (encoder->writer->sink.take && reason == FLUSH_FULL &&
        !is_worth_a_stack(encoder, encoder->count)) {
        encoder->most_events *= 2;
        return;
    }
    if (encoder->writer->hooks.before_calls && !encoder->is_final)
        encoder->writer->hooks.before_calls(encoder->writer->hooks.context, encoder);
    if (is_diverted(encoder))
        encoder->writer->hooks.on_calls(encoder->writer->hooks.context, encoder, reason);
    else if (encoder->count)
        write_block(encoder);
    encoder_clear(encoder);
}

void encoder_flush(struct call_encoder *encoder)
{
    flush(encoder, FLUSH_ASKED);
}

void encoder_deinit(struct call_encoder *encoder)
{
    flush(encoder, FLUSH_LAST);
    array_free(&encoder->stack.calls);
    array_free(&encoder->operands);
    array_free(&encoder->first_stack);
    array_free(&encoder->first_sites);
    array_free(&encoder->attached);
    free(encoder->operations);
    free(encoder->steps);
    free(encoder->sites);
}

static void start_block(struct call_encoder *encoder, uint64_t time_ns)
{
    bool starts_file = encoder->file != encoder->writer->file && !is_diverted(encoder);

    if (!encoder->has_started)
        encoder->stack.now_ns = time_ns;
    encoder->has_started = true;
    encoder->file = encoder->writer->file;
    /* The file before has counted the open calls, and their time so far. */
    if (starts_file && !encoder->writer->is_excerpted) {
        encoder->header.sequence = 0;
        call_stack_restart(&encoder->stack, CALL_INHERITED);
    }
    encoder->header.begin_ns = encoder->stack.now_ns;
    encoder->header.type = !encoder->header.sequence || starts_file ||
                                   is_worth_a_stack(encoder, encoder->events_since_stack)
                               ? BLOCK_CALLS
                               : BLOCK_CONTINUATION;
    encoder->most_events = encoder->writer->block_events;
    if (is_diverted(encoder))
        encoder->most_events = MIN(encoder->most_events, MOST_DIVERTED_EVENTS);
    if (encoder->header.type == BLOCK_CALLS && !is_diverted(encoder)) {
        call_stack_put(&encoder->first_stack, &encoder->stack);
        array_for_each(call, &encoder->stack.calls)
            bytes_put_varint(&encoder->first_sites, call->site);
        encoder->events_since_stack = 0;
    }
}

static void make_room(struct call_encoder *encoder, uint64_t time_ns)
{
    if (encoder->count >= encoder->most_events)
        flush(encoder, FLUSH_FULL);
    if (encoder->count == 0)
        start_block(encoder, time_ns);
    if (encoder->count == encoder->capacity) {
        encoder->capacity = MAX(2 * encoder->capacity, FIRST_CAPACITY);
        encoder->operations = reallocate(encoder->operations, encoder->capacity, sizeof(uint16_t));
        encoder->steps = reallocate(encoder->steps, encoder->capacity, 1);
        encoder->sites = reallocate(encoder->sites, encoder->capacity, sizeof *encoder->sites);
        memset(encoder->sites + encoder->count, 0,
               (encoder->capacity - encoder->count) * sizeof *encoder->sites);
    }
}

static void encoder_put(struct call_encoder *encoder, uint16_t operation, uint64_t time_ns)
{
    make_room(encoder, time_ns);
    encoder->steps[encoder->count] =
        encode_step(&encoder->operands, time_ns - encoder->stack.now_ns);
    encoder->operations[encoder->count++] = operation;
    encoder->stack.now_ns = time_ns;
}

void encoder_note(struct call_encoder *encoder, uint64_t time_ns, enum note_type type,
                  const void *data, size_t size)
{
    if (size > MAX_NOTE_SIZE)
        return;
    /* The operation that follows may belong with it. */
    if (encoder->count + 1 >= encoder->most_events ||
        encoder->operands.count > encoder_most_operands(encoder))
        flush(encoder, FLUSH_FULL);
    encoder_put(encoder, OP_NOTE, time_ns);
    bytes_put_varint(&encoder->operands, type);
    bytes_put_sized(&encoder->operands, data, size);
}

void encoder_attach(struct call_encoder *encoder, enum note_type type, const void *data,
                    size_t size)
{
    encoder->attached_type = type;
    encoder->attached.count = 0;
    bytes_put(&encoder->attached, data, size);
}

static void put_attached(struct call_encoder *encoder, uint64_t time_ns, enum note_type type)
{
    if (encoder->attached_type != type)
        return;
    encoder_note(encoder, time_ns, type, encoder->attached.items, encoder->attached.count);
    encoder->attached_type = 0;
}

void encoder_enter(struct call_encoder *encoder, uint64_t time_ns, uint32_t function)
{
    put_attached(encoder, time_ns, NOTE_ARGUMENTS);
    if (function <= OP_LAST - OP_ENTER) {
        encoder_put(encoder, OP_ENTER + function, time_ns);
    } else {
        encoder_put(encoder, OP_ENTER_WIDE, time_ns);
        bytes_put_varint(&encoder->operands, function);
    }
    call_stack_push(&encoder->stack, function, CALL_ENTERED);
    encoder->calls++;
}

void encoder_set_site(struct call_encoder *encoder, uint16_t site)
{
    array_last(&encoder->stack.calls)->site = encoder->sites[encoder->count - 1] = site;
}

void encoder_enter_kernel(struct call_encoder *encoder, uint64_t time_ns, uint32_t function)
{
    encoder_enter(encoder, time_ns, function);
    encoder->calls--;
}

void encoder_leave(struct call_encoder *encoder, uint64_t time_ns, enum call_end end)
{
    uint64_t total_ns;

    if (end == CALL_RETURNED)
        put_attached(encoder, time_ns, NOTE_RESULT);
    encoder_put(encoder, end, time_ns);
    call_stack_pop(&encoder->stack, &total_ns);
}

void encoder_off_cpu(struct call_encoder *encoder, uint64_t start_ns, uint64_t end_ns,
                     uint32_t function)
{
    encoder_enter_kernel(encoder, start_ns, function);
    encoder_leave(encoder, end_ns, CALL_RETURNED);
}

void encoder_suspend(struct call_encoder *encoder, uint64_t time_ns, uint64_t id)
{
    encoder_leave(encoder, time_ns, CALL_SUSPENDED);
    bytes_put_varint(&encoder->operands, id);
}

void encoder_resume(struct call_encoder *encoder, uint64_t time_ns, uint32_t function, uint64_t id,
                    uint64_t piece)
{
    struct open_call *call;

    encoder_put(encoder, OP_RESUME, time_ns);
    bytes_put_varint(&encoder->operands, function);
    bytes_put_varint(&encoder->operands, id);
    bytes_put_varint(&encoder->operands, piece);
    call = call_stack_push(&encoder->stack, function, CALL_RESUMED);
    call->id = id;
    call->piece = piece;
}

void encoder_abandon(struct call_encoder *encoder, uint64_t time_ns, uint64_t id, uint64_t pieces)
{
    encoder_put(encoder, OP_ABANDON, time_ns);
    bytes_put_varint(&encoder->operands, id);
    bytes_put_varint(&encoder->operands, pieces);
}

void encoder_inherit(struct call_encoder *encoder, uint64_t time_ns, uint32_t function)
{
    put_attached(encoder, time_ns, NOTE_ARGUMENTS);
    encoder_put(encoder, OP_INHERIT, time_ns);
    bytes_put_varint(&encoder->operands, function);
    call_stack_push(&encoder->stack, function, CALL_INHERITED);
}

static void put_uncharged(struct call_encoder *encoder, enum operation operation, uint64_t time_ns,
                          uint64_t duration_ns)
{
    /* Before a thread's first event there is no time to take the stall from. */
    if (!encoder->has_started)
        return;
    duration_ns = MIN(duration_ns, time_ns - encoder->stack.now_ns);
    encoder_put(encoder, operation, time_ns);
    bytes_put_varint(&encoder->operands, duration_ns);
    encoder->stack.stalled_ns += duration_ns;
}

void encoder_stall(struct call_encoder *encoder, uint64_t time_ns, uint64_t duration_ns)
{
    put_uncharged(encoder, OP_STALL, time_ns, duration_ns);
}

void encoder_pause(struct call_encoder *encoder, uint64_t time_ns, uint64_t duration_ns)
{
    put_uncharged(encoder, OP_PAUSE, time_ns, duration_ns);
}

void encoder_gap(struct call_encoder *encoder, uint64_t time_ns, uint64_t records)
{
    encoder_put(encoder, OP_GAP, time_ns);
    bytes_put_varint(&encoder->operands, records);
}
