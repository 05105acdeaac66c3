#include "cmd/record/streams/records.h"

#include "cmd/record/streams/attached.h"
#include "libmcount/abi/ring.h"

static void remember_fork(struct streams *streams, const struct stream *stream, uint32_t id)
{
    struct fork_point *fork = &streams->forks[streams->fork_count++ % REMEMBERED_FORKS];

    fork->id = id;
    open_calls_copy(&fork->calls, &stream->tracker.open);
    fork->sites.count = 0;
    array_for_each(call, &stream->tracker.encoder.stack.calls)
        if ((size_t)(call - stream->tracker.encoder.stack.calls.items) >=
            stream->tracker.context_depth)
            array_add(&fork->sites, call->site);
    context_destroy(fork->context);
    fork->context = context_copy(stream->tracker.context);
    fork->context_depth = stream->tracker.context_depth;
    array_extend(&fork->sites, fork->calls.frames.count);
}

static bool take_call(struct streams *streams, struct stream *stream, uint64_t ns,
                      const struct record *record)
{
    struct probe_meaning probe =
        probes_resolve(streams->probes, record->tag >> RECORD_DETAIL_SHIFT);
    uint32_t kind = (uint8_t)record->tag;
    bool is_shared = (kind == RECORD_ENTER_PAIRED || kind == RECORD_EXIT_PAIRED) &&
                     record_value(record) & SLOT_SHARED;

    /* The stub of an earlier attach has no probe of this recording's. */
    if (!probe.known && !(streams->is_attached && kind == RECORD_EXIT))
        return false;
    if (is_shared)
        tracker_follow_greenlet(&stream->tracker, ns, record_value(record));
    if (record_enters(kind)) {
        attached_enter(stream, ns, record, probe);
        tracker_enter(&stream->tracker, ns, kind, probe,
                      tracker_slot_for(&stream->tracker, record_value(record)));
    } else if (is_shared) {
        tracker_exit_shared(&stream->tracker, ns, probe.function,
                            shared_call_end(record_value(record)));
    } else if (!(probe.known &&
                 tracker_exit(&stream->tracker, ns, kind, probe.function, record_value(record))) &&
               streams->is_attached) {
        attached_exit(stream, ns, record, probe);
    }
    return true;
}

/* Every thread's records from before have been taken, and those after wait behind RECORD_RESUME. */
static void turn_off(struct streams *streams, struct image *image, uint64_t ns)
{
    image->is_off = true;
    array_for_each(each, &streams->all) {
        struct stream *stream = *each;

        if (stream->is_waiting ? stream->own_pid != image->pid : stream->tracker.image != image)
            continue;
        stream_take_off_cpu(stream, ns, true);
        stream->last_ns = MAX(stream->last_ns, ns);
        tracker_end_all(&stream->tracker, stream->last_ns, CALL_UNFINISHED);
    }
}

bool record_take(struct streams *streams, struct stream *stream, uint64_t ns,
                 const struct record *record)
{
    uint64_t value = record_value(record), detail = record->tag >> RECORD_DETAIL_SHIFT;
    struct stack_range range = {value, value + detail * RECORD_STACK_UNIT};
    struct tracker *tracker = &stream->tracker;
    uint32_t kind = (uint8_t)record->tag, function;

    if (stream->calibrating && kind != RECORD_CALIBRATED) {
        calibration_add(&streams->calibration, kind, ns);
        return true;
    }
    switch (kind) {
    case RECORD_CALIBRATING:
        stream->calibrating = true;
        return true;
    case RECORD_CALIBRATED:
        stream->calibrating = false;
        calibration_write(&streams->calibration, streams->writer,
                          timebase_duration_ns(streams->timebase, value));
        return true;
    case RECORD_UNWIND:
        tracker_exit(tracker, ns, kind, 0, value);
        return true;
    case RECORD_UNWINDER:
        stream->follows_unwinder = true;
        return true;
    case RECORD_JUMP:
    case RECORD_SWITCH:
        tracker_move(tracker, ns, value);
        /* A function that calls setjmp is never inlined, so what is inlined in it is over. */
        if (tracker_is_in_inlined(tracker, &function) &&
            probes_is_in(streams->probes, detail, function))
            tracker_end_inlined(tracker, ns);
        return true;
    case RECORD_GREENLET:
        tracker_follow_greenlet(tracker, ns, value);
        return true;
    case RECORD_STACK:
        tracker_declare_stack(tracker, ns, range);
        return true;
    case RECORD_SIGNAL_STACK:
        tracker->signal_stack = range;
        return true;
    case RECORD_FORK:
        remember_fork(streams, stream, value);
        return true;
    case RECORD_EXEC:
    case RECORD_ALIVE:
        /* A vfork child shares its parent's image, and leaves it as it is. */
        if (stream->own_pid == tracker->image->pid)
            tracker->image->replacing = kind == RECORD_EXEC;
        stream->replaced = kind == RECORD_EXEC;
        return true;
    case RECORD_STALL:
        value = timebase_duration_ns(streams->timebase, value);
        streams->stalled_ns += value < SHORTEST_STALL_NS ? 0 : value;
        tracker_stall(tracker, ns, value);
        return true;
    case RECORD_LEFT_OUT:
        return true; /* it was taken with the time off the CPU */
    case RECORD_LOST:
        stream_add_gap(streams, stream, ns, value);
        return true;
    case RECORD_MARK:
    case RECORD_SPAN:
        return true; /* their payloads have done the work */
    case RECORD_SPAN_END:
        spans_end(&streams->spans, tracker, ns);
        return true;
    case RECORD_PASSED_OVER:
        tracker_announce(tracker);
        encoder_note(&tracker->encoder, ns, NOTE_PASSED_OVER, "", 0);
        return true;
    case RECORD_OFF:
        turn_off(streams, tracker->image, ns);
        return true;
    case RECORD_RESUME:
        stream_resume(streams, stream, ns);
        tracker_end_all(tracker, stream->last_ns, CALL_UNFINISHED);
        return true;
    case RECORD_THREAD_EXIT:
        stream->resources.has_exited = true;
        tracker_end_all(tracker, ns, CALL_UNWOUND);
        return true;
    default:
        return record_is_call(kind) && take_call(streams, stream, ns, record);
    }
}

void record_show_unwound(struct streams *streams, struct stream *stream,
                         const struct record *record)
{
    uint32_t kind = (uint8_t)record->tag;
    struct probe_meaning probe = {0};

    if (record_is_call(kind))
        probe = probes_resolve(streams->probes, record->tag >> RECORD_DETAIL_SHIFT);
    if (probe.known || kind == RECORD_UNWIND || kind == RECORD_JUMP)
        tracker_unwind(&stream->tracker, stream->last_ns, kind, probe, record_value(record));
    /* These have the caller's stack pointer. If it has jumped there, its slot is just below. */
    else if (kind == RECORD_SPAN || kind == RECORD_SPAN_END || kind == RECORD_MARK)
        tracker_unwind(&stream->tracker, stream->last_ns, RECORD_JUMP, probe,
                       record_value(record) - sizeof(void *));
}

static bool take_parts(struct streams *streams, struct stream *stream, uint64_t ns,
                       const struct record *record, struct cursor payload, bool wants_counters)
{
    while (payload.left) {
        enum payload_part part = cursor_fixed(&payload, sizeof(uint16_t));
        uint32_t size = cursor_fixed(&payload, sizeof(uint16_t));
        uint32_t missing = cursor_fixed(&payload, sizeof missing);
        struct cursor bytes = cursor_take(&payload, size);
        bool taken = false;

        cursor_skip(&payload, -size % PART_ALIGNMENT);
        if (payload.failed)
            return false;
        if (part == PART_NAME)
            taken = spans_take_named(&streams->spans, &stream->tracker, ns, record, bytes);
        else if (part == PART_COUNTERS)
            taken =
                !wants_counters || counters_take(&stream->counters, &stream->tracker, ns, bytes);
        else if (part == PART_VALUES && streams->values)
            taken = notes_take(streams->values, &stream->tracker, ns, record->tag, missing, bytes);
        if (!taken)
            return false;
    }
    return true;
}

bool record_take_payload(struct streams *streams, struct stream *stream, uint64_t ns,
                         const struct record *record, struct cursor payload)
{
    /* First, as the next call to be opened gets the arguments. */
    if (stream->tracker.context && record_enters((uint8_t)record->tag))
        attached_enter(stream, ns, record,
                       probes_resolve(streams->probes, record->tag >> RECORD_DETAIL_SHIFT));
    return take_parts(streams, stream, ns, record, payload, true);
}

bool record_inherit(struct streams *streams, struct stream *stream, uint64_t ns,
                    const struct record *data, const struct record *entry)
{
    struct probe_meaning probe = probes_resolve(streams->probes, entry->tag >> RECORD_DETAIL_SHIFT);
    size_t room = data == entry ? 0 : (entry - data - 1) * RECORD_SIZE;
    struct tracker *tracker = &stream->tracker;

    if (!probe.known)
        return false;
    tracker_announce(tracker);
    if (!tracker->open.frames.count)
        attached_enter(stream, ns, entry, probe);
    take_parts(streams, stream, ns, entry,
               cursor_over(data + 1, MIN(data->tag >> RECORD_DETAIL_SHIFT, room)), false);
    if ((uint8_t)data->tag == RECORD_PASSED_OVER)
        record_take(streams, stream, ns, data);
    open_calls_add(&tracker->open, (uint8_t)entry->tag, probe.function,
                   tracker_slot_for(tracker, record_value(entry)));
    encoder_inherit(&tracker->encoder, ns, probe.function);
    encoder_set_site(&tracker->encoder, probe.site);
    return true;
}
