#include "utils/filter/backlog.h"

#include "utils/trace/compensation.h"

void backlog_init(struct backlog *backlog, struct trace_writer *writer, uint32_t thread)
{
    *backlog = (struct backlog){0};
    encoder_init(&backlog->encoder, writer, thread);
    backlog->encoder.is_final = true;
}

void backlog_deinit(struct backlog *backlog)
{
    encoder_deinit(&backlog->encoder);
    array_free(&backlog->held);
    array_free(&backlog->bytes);
    array_free(&backlog->note);
}

static void put_note(struct backlog *backlog, uint64_t ns, enum note_type type)
{
    encoder_note(&backlog->encoder, ns, type, backlog->note.items, backlog->note.count);
    backlog->note.count = 0;
}

static void write_counters(struct backlog *backlog, uint64_t ns, const uint64_t *counters,
                           size_t count)
{
    if (!count || memcmp(counters, backlog->written_counters, count * sizeof *counters) == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        bytes_put_varint(&backlog->note, counters[i] - backlog->written_counters[i]);
        backlog->written_counters[i] = counters[i];
    }
    put_note(backlog, ns, NOTE_COUNTERS);
}

static void put_event(struct call_encoder *encoder, const struct stored_event *event,
                      bool is_counted)
{
    encoder_put_event(encoder, event);
    encoder->calls -= event->operation == OP_ENTER && !is_counted;
}

static void write_event(struct backlog *backlog, const struct held_event *held,
                        const uint64_t *counters)
{
    struct call_encoder *encoder = &backlog->encoder;
    const struct stored_event *event = &held->event;
    uint64_t step_ns = event->time_ns - encoder->stack.now_ns;
    uint64_t until_ns =
        event->time_ns - (event->operation == OP_STALL ? MIN(event->amount, step_ns) : 0);
    uint64_t paused_ns =
        MIN(held->sums.paused_ns - backlog->written.paused_ns, until_ns - encoder->stack.now_ns);
    uint64_t hidden_ps = held->sums.hooks_ps - backlog->written.hooks_ps - held->own_hook_ps;
    uint64_t hidden_ns = hidden_ps / PS_PER_NS;

    if (!encoder->count)
        backlog->first_hidden_ps = hidden_ps;
    backlog->written = held->sums;
    if (encoder->stack.calls.count && hidden_ns) {
        bytes_put_varint(&backlog->note, hidden_ns);
        put_note(backlog, until_ns - paused_ns, NOTE_HIDDEN_COST);
    }
    if (encoder->stack.calls.count && paused_ns)
        encoder_pause(encoder, until_ns, paused_ns);
    write_counters(backlog, until_ns, counters, held->counter_count);
    put_event(encoder, event, held->is_counted);
}

static struct held_event describe(const struct backlog *backlog, const struct stored_event *event,
                                  uint32_t own_hook_ps, bool is_counted)
{
    return (struct held_event){
        *event, backlog->sums, own_hook_ps, backlog->counter_count, backlog->bytes.count,
        false,  is_counted};
}

void backlog_write(struct backlog *backlog, const struct stored_event *event, uint32_t own_hook_ps,
                   bool is_counted)
{
    struct held_event held;

    if (likely(backlog_owes_nothing(backlog, own_hook_ps))) {
        backlog->written.hooks_ps = backlog->sums.hooks_ps;
        put_event(&backlog->encoder, event, is_counted);
        return;
    }
    held = describe(backlog, event, own_hook_ps, is_counted);
    write_event(backlog, &held, backlog->counters);
}

void backlog_hold(struct backlog *backlog, const struct stored_event *event, uint32_t own_hook_ps,
                  bool is_counted)
{
    *array_push(&backlog->held) = describe(backlog, event, own_hook_ps, is_counted);
    if (backlog->counter_count)
        bytes_put(&backlog->bytes, backlog->counters,
                  backlog->counter_count * sizeof *backlog->counters);
    if (event->note.left)
        bytes_put(&backlog->bytes, event->note.next, event->note.left);
}

static void write_held(struct backlog *backlog, struct held_event held)
{
    size_t size = held.counter_count * sizeof(uint64_t);
    uint64_t counters[MOST_COUNTERS] = {0};

    if (held.counter_count)
        memcpy(counters, backlog->bytes.items + held.bytes_at, size);
    if (held.event.note.left)
        held.event.note.next = backlog->bytes.items + held.bytes_at + size;
    write_event(backlog, &held, counters);
}

void backlog_release(struct backlog *backlog, uint64_t end)
{
    size_t count = end - backlog->first, rest = backlog->held.count - count;
    size_t bytes = rest ? backlog->held.items[count].bytes_at : backlog->bytes.count;

    for (size_t i = 0; i < count; i++)
        if (!backlog->held.items[i].is_void)
            write_held(backlog, backlog->held.items[i]);
    for (size_t i = 0; i < rest; i++) {
        backlog->held.items[i] = backlog->held.items[count + i];
        backlog->held.items[i].bytes_at -= bytes;
    }
    backlog->bytes.count -= bytes;
    if (backlog->bytes.count)
        memmove(backlog->bytes.items, backlog->bytes.items + bytes, backlog->bytes.count);
    backlog->held.count = rest;
    backlog->first = end;
}

void backlog_drop(struct backlog *backlog, uint64_t from, uint64_t end)
{
    if (end == backlog_end(backlog)) {
        backlog->held.count = from - backlog->first;
        backlog->bytes.count = backlog->held.items[backlog->held.count].bytes_at;
        return;
    }
    for (uint64_t place = from; place < end; place++)
        backlog->held.items[place - backlog->first].is_void = true;
}
