#include "cmd/record/streams/left_out.h"

#include "utils/trace/compensation.h"

/* What is still to be spread, and over how much time on the CPU. */
struct cost_to_spread {
    uint64_t hooks_ns;
    uint64_t paused_ns;
    uint64_t on_cpu_ns;
};

static uint64_t on_cpu_until(const struct stream *stream, uint64_t ns)
{
    const struct off_cpu_queue *off_cpu = &stream->off_cpu;
    uint64_t on_cpu_ns = 0, from_ns = stream->last_ns;

    for (size_t i = off_cpu->first;
         i < off_cpu->queue.count && off_cpu->queue.items[i].start_ns < ns; i++) {
        const struct off_cpu_interval *interval = &off_cpu->queue.items[i];

        on_cpu_ns += interval->start_ns - MIN(from_ns, interval->start_ns);
        from_ns = MAX(from_ns, MIN(interval->end_ns, ns));
    }
    return on_cpu_ns + ns - from_ns;
}

static uint64_t take_share(uint64_t *whole, uint64_t part_ns, uint64_t of_ns)
{
    uint64_t share = part_ns < of_ns ? (unsigned __int128)*whole * part_ns / of_ns : *whole;

    *whole -= share;
    return share;
}

static void charge_step(struct stream *stream, struct cost_to_spread *cost, uint64_t ns)
{
    uint64_t step_ns = ns - stream->last_ns;
    uint64_t share_ns = take_share(&cost->paused_ns, step_ns, cost->on_cpu_ns);
    uint64_t paused_ns = MIN(share_ns, step_ns);
    struct call_encoder *encoder = &stream->tracker.encoder;
    bytes_t note = {0};

    bytes_put_varint(&note, take_share(&cost->hooks_ns, step_ns, cost->on_cpu_ns));
    encoder_note(encoder, ns - paused_ns, NOTE_HIDDEN_COST, note.items, note.count);
    encoder_pause(encoder, stream->last_ns = ns, paused_ns);
    cost->on_cpu_ns -= MIN(step_ns, cost->on_cpu_ns);
    array_free(&note);
}

/* Its steps are not known one by one, so each is taken to be the mean. */
static uint64_t cost_of_hooks_ns(const struct hook_cost *cost, uint64_t hooks, uint64_t own_ns)
{
    uint64_t hook_ps = (cost->inside_ps + cost->outside_ps) / 2;

    return hooks ? hooks * exposed_cost_ps(cost, hook_ps, own_ns / hooks) / PS_PER_NS : 0;
}

/* The calls that were left out were most likely of the same sort as their caller. */
static enum function_kind kind_inside(const struct streams *streams, const struct stack_frame *call)
{
    if (is_of_python(probes_kind_of(streams->probes, call->function)))
        return FUNCTION_PYTHON;
    return call->is_paired ? FUNCTION_PAIRED : FUNCTION_PG;
}

void left_out_take(struct streams *streams, struct stream *stream, uint64_t ns,
                   const struct record *record)
{
    const struct open_calls *open = &stream->tracker.open;
    struct off_cpu_queue *off_cpu = &stream->off_cpu;
    struct cost_to_spread cost = {.paused_ns = stream->left_out_paused_ns};

    stream->left_out_paused_ns = 0;
    if (record->tag >> RECORD_DETAIL_SHIFT == LEFT_OUT_PAUSES) {
        stream->left_out_paused_ns = timebase_duration_ns(streams->timebase, record_value(record));
        return;
    }
    if (!open->frames.count)
        return;
    cost.on_cpu_ns = on_cpu_until(stream, ns);
    cost.hooks_ns = cost_of_hooks_ns(
        &streams->calibration.costs[kind_inside(streams, array_last(&open->frames))],
        record_value(record), cost.on_cpu_ns - MIN(cost.paused_ns, cost.on_cpu_ns));
    while (off_cpu_next_ns(off_cpu) < ns) {
        struct off_cpu_interval next = off_cpu->queue.items[off_cpu->first];

        if (next.start_ns > stream->last_ns)
            charge_step(stream, &cost, next.start_ns);
        stream_take_off_cpu(stream, MIN(MAX(next.end_ns, next.start_ns + 1), ns), true);
    }
    charge_step(stream, &cost, ns);
}
