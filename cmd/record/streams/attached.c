#include "cmd/record/streams/attached.h"

#include "libmcount/abi/ring.h"

void attached_check(const struct streams *streams, struct stream *stream)
{
    struct context *context = stream->tracker.context;
    bool is_needed = stream->queue.count || stream->context_ns || stream->tracker.context_depth;

    /* A thread that has not run since the last check has changed nothing. */
    if (context && is_needed && off_cpu_since_ns(&stream->off_cpu) >= context->checked_ns)
        context_check(context, stream->origin.tid, streams->timebase->to.ns);
}

void attached_begin(struct stream *stream, uint64_t ns)
{
    uint64_t start_ns = stream->context_ns;

    if (!start_ns || start_ns > ns)
        return;
    stream->context_ns = 0;
    if (stream->started)
        return;
    off_cpu_take(&stream->off_cpu, NULL, &stream->last_ns, start_ns, true);
    stream->started = true;
    stream->last_ns = start_ns;
    tracker_show_context(&stream->tracker, start_ns,
                         context_count_lasting(stream->tracker.context));
}

void attached_inherit(struct stream *stream, uint64_t ns, const struct fork_point *fork)
{
    struct tracker *tracker = &stream->tracker;

    /* Without the recorder's id for the thread, there could be no checks. */
    if (!fork->context || tracker->context || stream->origin.foreign)
        return;
    tracker->context = context_copy(fork->context);
    context_forget_fits(tracker->context);
    tracker_show_context(tracker, ns, fork->context_depth);
}

/* Each ends at the last moment before `ns` at which it is known to have been open. */
static void end_early(struct stream *stream, size_t kept, uint64_t ns)
{
    struct tracker *tracker = &stream->tracker;

    while (tracker->context_depth > kept) {
        uint64_t end_ns = tracker->context->frames.items[tracker->context_depth - 1].open_until_ns;

        end_ns = end_ns < ns ? MIN(off_cpu_back_ns(&stream->off_cpu, end_ns), ns) : 0;
        off_cpu_take(&stream->off_cpu, tracker, &stream->last_ns, end_ns, true);
        stream->last_ns = MAX(stream->last_ns, end_ns);
        tracker_show_context(tracker, stream->last_ns, tracker->context_depth - 1);
    }
}

/* A coroutine or a signal handler on another stack says nothing of the thread's own. */
static size_t count_not_over(const struct tracker *tracker, uint64_t address)
{
    return range_has(tracker->own_stack, address) && !range_has(tracker->signal_stack, address)
               ? context_count_above(tracker->context, address)
               : tracker->context->frames.count;
}

static size_t count_open_at_entry(const struct tracker *tracker, const struct record *record)
{
    size_t callers = context_count_callers(tracker->context, record->tag >> RECORD_DETAIL_SHIFT,
                                           record_value(record));

    return MIN(callers, count_not_over(tracker, record_value(record)));
}

void attached_show_over(struct stream *stream, uint64_t ns, const struct record *record)
{
    const struct tracker *tracker = &stream->tracker;
    uint32_t kind = (uint8_t)record->tag;

    if (!tracker->context_depth || tracker->open.frames.count || !record_is_call(kind))
        return;
    end_early(stream,
              record_enters(kind)
                  ? count_open_at_entry(tracker, record)
                  : count_not_over(tracker, record_value(record) - (kind == RECORD_EXIT)),
              ns);
}

void attached_enter(struct stream *stream, uint64_t ns, const struct record *record,
                    struct probe_meaning probe)
{
    struct tracker *tracker = &stream->tracker;
    uint64_t slot = record_value(record);
    size_t count;

    if (!tracker->context)
        return;
    if (tracker->open.frames.count && slot >= tracker->open.frames.items->slot)
        tracker_unwind(tracker, ns, (uint8_t)record->tag, probe, slot);
    if (tracker->open.frames.count)
        return;
    count = count_open_at_entry(tracker, record);
    tracker_show_context(tracker, ns, count);
    context_cut(tracker->context, count_not_over(tracker, slot));
    context_note_fit(tracker->context, count, record->tag >> RECORD_DETAIL_SHIFT, slot);
}

void attached_exit(struct stream *stream, uint64_t ns, const struct record *record,
                   struct probe_meaning probe)
{
    struct tracker *tracker = &stream->tracker;
    uint64_t address = record_value(record);
    const struct context_frame *frame;
    size_t count;

    if ((uint8_t)record->tag == RECORD_EXIT && tracker_is_private(tracker, address))
        tracker_move(tracker, ns, address + 1);
    if (!tracker->context || tracker->open.frames.count)
        return;
    count = count_not_over(tracker, address);
    frame = count ? &tracker->context->frames.items[count - 1] : NULL;
    /* A paired exit comes from inside its call's frame. */
    if ((uint8_t)record->tag == RECORD_EXIT_PAIRED && frame &&
        frame->target.kind == FUNCTION_PAIRED &&
        probes_function_of(tracker->context->probes, &frame->target) == probe.function)
        count--;
    tracker_show_context(tracker, ns, MIN(count, tracker->context_depth));
    context_cut(tracker->context, count);
}

void attached_end_round(struct stream *stream, uint64_t ns)
{
    struct tracker *tracker = &stream->tracker;
    struct context *context = tracker->context;

    /* Until then, a record may still come from inside one of them. */
    if (!context || context->intact == context->frames.count || ns < context->changed_ns ||
        (tracker->open.frames.count && tracker->context_depth > context->intact))
        return;
    end_early(stream, context->intact, ns);
    context_cut(context, context->intact);
}
