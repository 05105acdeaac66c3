/*
 * Perfetto's protobuf. Each thread is a sequence of packets with its own track, interned names and
 * incremental clock, so an event needs little more than its type and its step.
 */
#include "cmd/view/export/protobuf.h"
#include "cmd/view/export/slices.h"

enum {
    TRACE_PACKET = 1,
    PACKET_FTRACE = 1,
    PACKET_CLOCKS = 6,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK = 60,
};
enum { STATE_CLEARED = 1 };
enum { DEFAULTS_EVENT = 11, DEFAULTS_CLOCK = 58 };
enum { CLOCKS_CLOCK = 1, CLOCK_NUMBER = 1, CLOCK_TIME = 2, CLOCK_IS_INCREMENTAL = 3 };
enum { TRACE_CLOCK = 6, THREAD_CLOCK = 64 };
enum {
    TRACK_ID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8
};
enum { TASK_PID = 1, TASK_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_ID = 1, INTERNED_TEXT = 2 };
enum {
    EVENT_CATEGORY_ID = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_COUNTER_VALUE = 30,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48,
};
enum { TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4 };
enum { ANNOTATION_NUMBER = 4, ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };

enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };
enum { FTRACE_TIME = 1, FTRACE_TID = 2, FTRACE_SWITCH = 4, FTRACE_WAKING = 20 };
enum {
    SWITCH_LAST_NAME = 1,
    SWITCH_LAST_TID = 2,
    SWITCH_LAST_STATE = 4,
    SWITCH_NEXT_NAME = 5,
    SWITCH_NEXT_TID = 6
};
enum { WAKING_NAME = 1, WAKING_TID = 2 };
enum { TASK_RUNNABLE = 0, TASK_SLEEPING = 1, TASK_DEAD = 16 };

enum { BATCH_SIZE = 256 << 10, FTRACE_SEQUENCE = 1, TRACKS_OF_A_THREAD = 1 + MOST_SLICE_COUNTERS };

struct perfetto {
    FILE *file;
    bytes_t out;
    uint32_t sequences;
};

struct sequence {
    uint32_t id;
    uint64_t now_ns;
    uint64_t described_counters; /* a bit for each */
    ARRAY(uint8_t) interned;     /* a bit for each name */
};

static uint64_t main_track(const struct slice_thread *thread)
{
    return (uint64_t)thread->index * TRACKS_OF_A_THREAD + 1;
}

static uint64_t thread_track(const struct slice_thread *thread)
{
    return thread->side ? UINT64_C(1) << 63 | (uint64_t)thread->side << 32 | thread->index
                        : main_track(thread);
}

static uint64_t process_track(const struct slice_thread *thread)
{
    return UINT64_C(1) << 62 | (uint64_t)thread->run << 32 | thread->pid;
}

static void flush(struct perfetto *perfetto)
{
    if (perfetto->out.count)
        fwrite(perfetto->out.items, 1, perfetto->out.count, perfetto->file);
    perfetto->out.count = 0;
}

static size_t begin_packet(struct perfetto *perfetto, const struct sequence *sequence)
{
    size_t start;

    if (unlikely(perfetto->out.count >= BATCH_SIZE))
        flush(perfetto);
    start = proto_begin(&perfetto->out, TRACE_PACKET);
    proto_number(&perfetto->out, PACKET_SEQUENCE, sequence->id);
    return start;
}

static void put_clock(bytes_t *out, unsigned clock, uint64_t time_ns)
{
    size_t start = proto_begin(out, CLOCKS_CLOCK);

    proto_number(out, CLOCK_NUMBER, clock);
    proto_number(out, CLOCK_TIME, time_ns);
    proto_number(out, CLOCK_IS_INCREMENTAL, clock == THREAD_CLOCK);
    proto_end(out, start);
}

static void put_defaults(struct perfetto *perfetto, const struct slice_thread *thread)
{
    const struct sequence *sequence = thread->state;
    bytes_t *out = &perfetto->out;
    size_t packet = begin_packet(perfetto, sequence), part, event;

    proto_number(out, PACKET_FLAGS, STATE_CLEARED);
    part = proto_begin(out, PACKET_CLOCKS);
    put_clock(out, TRACE_CLOCK, sequence->now_ns);
    put_clock(out, THREAD_CLOCK, sequence->now_ns);
    proto_end(out, part);
    part = proto_begin(out, PACKET_DEFAULTS);
    proto_number(out, DEFAULTS_CLOCK, THREAD_CLOCK);
    event = proto_begin(out, DEFAULTS_EVENT);
    proto_number(out, EVENT_TRACK, thread_track(thread));
    proto_end(out, event);
    proto_end(out, part);
    proto_end(out, packet);
}

static void describe_task(struct perfetto *perfetto, const struct slice_thread *thread,
                          bool as_process)
{
    bytes_t *out = &perfetto->out;
    size_t packet = begin_packet(perfetto, thread->state), track = proto_begin(out, PACKET_TRACK);
    size_t task = proto_begin(out, as_process ? TRACK_PROCESS : TRACK_THREAD);

    proto_number(out, TASK_PID, thread->pid);
    if (!as_process)
        proto_number(out, TASK_TID, thread->tid);
    proto_text(out, as_process ? PROCESS_NAME : THREAD_NAME, thread->name);
    proto_end(out, task);
    proto_number(out, TRACK_ID, as_process ? process_track(thread) : thread_track(thread));
    proto_end(out, track);
    proto_number(out, PACKET_TIME, 0);
    proto_end(out, packet);
}

static void describe_named_track(struct perfetto *perfetto, const struct slice_thread *thread)
{
    bytes_t *out = &perfetto->out;
    size_t packet = begin_packet(perfetto, thread->state), track = proto_begin(out, PACKET_TRACK);

    proto_number(out, TRACK_ID, thread_track(thread));
    proto_text(out, TRACK_NAME, thread->name);
    if (thread->side)
        proto_number(out, TRACK_PARENT, main_track(thread));
    proto_end(out, track);
    proto_end(out, packet);
}

static void start_thread(void *self, struct slice_thread *thread, uint64_t time_ns)
{
    struct perfetto *perfetto = self;
    struct sequence *sequence = thread->state = allocate(1, sizeof *sequence);

    *sequence = (struct sequence){.id = ++perfetto->sequences, .now_ns = time_ns};
    put_defaults(perfetto, thread);
    if (thread->is_idle || thread->side) {
        describe_named_track(perfetto, thread);
        return;
    }
    if (thread->pid == thread->tid)
        describe_task(perfetto, thread, true);
    describe_task(perfetto, thread, false);
}

static void end_thread(void *self, struct slice_thread *thread)
{
    struct sequence *sequence = thread->state;

    (void)self;
    array_free(&sequence->interned);
    free(sequence);
}

static void put_annotations(bytes_t *out, struct cursor values)
{
    for (struct field field; field_read(&values, &field);) {
        size_t start = proto_begin(out, EVENT_ANNOTATION);

        proto_text(out, ANNOTATION_NAME, field.name);
        if (is_plain_number(&field))
            proto_number(out, ANNOTATION_NUMBER, field.number);
        else
            proto_text(out, ANNOTATION_TEXT, field.text);
        proto_end(out, start);
    }
}

struct open_event {
    size_t packet;
    size_t event;
};

static struct open_event begin_event(struct perfetto *perfetto, struct sequence *sequence,
                                     uint64_t time_ns, unsigned type, struct cursor values)
{
    struct open_event open = {.packet = begin_packet(perfetto, sequence)};

    proto_number(&perfetto->out, PACKET_TIME, time_ns - sequence->now_ns);
    sequence->now_ns = time_ns;
    open.event = proto_begin(&perfetto->out, PACKET_EVENT);
    proto_number(&perfetto->out, EVENT_TYPE, type);
    put_annotations(&perfetto->out, values);
    return open;
}

static void end_event(struct perfetto *perfetto, struct open_event open)
{
    proto_end(&perfetto->out, open.event);
    proto_end(&perfetto->out, open.packet);
}

static void put_interned(bytes_t *out, unsigned field, uint32_t id, const char *text)
{
    size_t start = proto_begin(out, field);

    proto_number(out, INTERNED_ID, id + 1);
    proto_text(out, INTERNED_TEXT, text);
    proto_end(out, start);
}

static __attribute__((noinline)) void intern(struct perfetto *perfetto, struct sequence *sequence,
                                             const struct slice_name *name)
{
    bytes_t *out = &perfetto->out;
    size_t packet = begin_packet(perfetto, sequence), data = proto_begin(out, PACKET_INTERNED);

    put_interned(out, INTERNED_NAME, name->id, name->text);
    if (name->category)
        put_interned(out, INTERNED_CATEGORY, name->id, name->category);
    proto_end(out, data);
    proto_end(out, packet);
    array_extend(&sequence->interned, name->id / CHAR_BIT + 1);
    sequence->interned.items[name->id / CHAR_BIT] |= 1 << name->id % CHAR_BIT;
}

/* Nearly all of a trace: a begin or an end without values. */
ALWAYS_INLINE void put_plain(struct perfetto *perfetto, struct sequence *sequence, uint64_t time_ns,
                             const struct slice_name *name)
{
    uint8_t *packet, *event, *end;

    if (unlikely(perfetto->out.count >= BATCH_SIZE))
        flush(perfetto);
    packet = proto_begin_at(perfetto->out.items + perfetto->out.count, TRACE_PACKET);
    end = proto_number_at(packet, PACKET_SEQUENCE, sequence->id);
    end = proto_number_at(end, PACKET_TIME, time_ns - sequence->now_ns);
    event = proto_begin_at(end, PACKET_EVENT);
    end = proto_number_at(event, EVENT_TYPE, name ? TYPE_BEGIN : TYPE_END);
    if (name)
        end = proto_number_at(end, EVENT_NAME_ID, name->id + 1);
    if (name && name->category)
        end = proto_number_at(end, EVENT_CATEGORY_ID, name->id + 1);
    event[-1] = end - event;
    packet[-1] = end - packet;
    perfetto->out.count = end - perfetto->out.items;
    sequence->now_ns = time_ns;
}

static bool is_interned(const struct sequence *sequence, uint32_t id)
{
    return id / CHAR_BIT < sequence->interned.count &&
           sequence->interned.items[id / CHAR_BIT] >> id % CHAR_BIT & 1;
}

static __attribute__((noinline)) void put_with_values(struct perfetto *perfetto,
                                                      struct sequence *sequence, uint64_t time_ns,
                                                      const struct slice_name *name,
                                                      const struct cursor *values)
{
    struct open_event open =
        begin_event(perfetto, sequence, time_ns, name ? TYPE_BEGIN : TYPE_END, *values);

    if (name)
        proto_number(&perfetto->out, EVENT_NAME_ID, name->id + 1);
    if (name && name->category)
        proto_number(&perfetto->out, EVENT_CATEGORY_ID, name->id + 1);
    end_event(perfetto, open);
}

static void begin(void *self, struct slice_thread *thread, uint64_t time_ns,
                  const struct slice_name *name, struct cursor values)
{
    if (unlikely(!is_interned(thread->state, name->id)))
        intern(self, thread->state, name);
    if (likely(!values.left))
        put_plain(self, thread->state, time_ns, name);
    else
        put_with_values(self, thread->state, time_ns, name, &values);
}

static void end(void *self, struct slice_thread *thread, uint64_t time_ns, struct cursor values)
{
    if (likely(!values.left))
        put_plain(self, thread->state, time_ns, NULL);
    else
        put_with_values(self, thread->state, time_ns, NULL, &values);
}

static void instant(void *self, struct slice_thread *thread, uint64_t time_ns, const char *name,
                    struct cursor values)
{
    struct perfetto *perfetto = self;
    struct open_event open = begin_event(perfetto, thread->state, time_ns, TYPE_INSTANT, values);

    proto_text(&perfetto->out, EVENT_NAME, name);
    end_event(perfetto, open);
}

static void count(void *self, struct slice_thread *thread, uint64_t time_ns, uint32_t counter,
                  const char *name, uint64_t value)
{
    struct perfetto *perfetto = self;
    struct sequence *sequence = thread->state;
    uint64_t id = thread_track(thread) + 1 + counter;
    bytes_t *out = &perfetto->out;
    struct open_event open;

    if (!(sequence->described_counters >> counter & 1)) {
        size_t packet = begin_packet(perfetto, sequence), track = proto_begin(out, PACKET_TRACK);

        proto_number(out, TRACK_ID, id);
        proto_number(out, TRACK_PARENT, thread_track(thread));
        proto_text(out, TRACK_NAME, name);
        proto_end(out, proto_begin(out, TRACK_COUNTER));
        proto_end(out, track);
        proto_end(out, packet);
        sequence->described_counters |= UINT64_C(1) << counter;
    }
    open = begin_event(perfetto, sequence, time_ns, TYPE_COUNTER, (struct cursor){0});
    proto_number(out, EVENT_TRACK, id);
    proto_number(out, EVENT_COUNTER_VALUE, value);
    end_event(perfetto, open);
}

static void put_linked(void *self, struct slice_thread *thread, const struct linked_slice *slice)
{
    struct perfetto *perfetto = self;
    struct open_event open =
        begin_event(perfetto, thread->state, slice->start_ns, TYPE_BEGIN, slice->values);

    proto_text(&perfetto->out, EVENT_NAME, slice->name);
    proto_text(&perfetto->out, EVENT_CATEGORY, "lock");
    for (size_t i = 0; !slice->is_target && i < slice->flows.count; i++)
        proto_fixed(&perfetto->out, EVENT_FLOW, slice->flows.items[i]);
    end_event(perfetto, open);
    /* Perfetto goes by time, and a wait may start before the hold that causes it. */
    open = begin_event(perfetto, thread->state, slice->end_ns, TYPE_END, (struct cursor){0});
    for (size_t i = 0; slice->is_target && i < slice->flows.count; i++)
        proto_fixed(&perfetto->out, EVENT_FLOW_END, slice->flows.items[i]);
    end_event(perfetto, open);
}

struct open_ftrace {
    size_t starts[4];
};

static struct open_ftrace begin_ftrace(struct perfetto *perfetto, uint32_t cpu, uint64_t time_ns,
                                       uint32_t tid, unsigned field)
{
    bytes_t *out = &perfetto->out;
    struct open_ftrace open = {{begin_packet(perfetto, &(struct sequence){.id = FTRACE_SEQUENCE})}};

    open.starts[1] = proto_begin(out, PACKET_FTRACE);
    proto_number(out, BUNDLE_CPU, cpu);
    open.starts[2] = proto_begin(out, BUNDLE_EVENT);
    proto_number(out, FTRACE_TIME, time_ns);
    proto_number(out, FTRACE_TID, tid);
    open.starts[3] = proto_begin(out, field);
    return open;
}

static void end_ftrace(struct perfetto *perfetto, struct open_ftrace open)
{
    for (size_t i = COUNT_OF(open.starts); i-- > 0;)
        proto_end(&perfetto->out, open.starts[i]);
}

static void switch_cpu(void *self, uint32_t cpu, uint64_t time_ns, const struct kernel_thread *last,
                       enum kernel_event_kind why, const struct kernel_thread *next)
{
    struct perfetto *perfetto = self;
    struct open_ftrace open = begin_ftrace(perfetto, cpu, time_ns, last->tid, FTRACE_SWITCH);
    bytes_t *out = &perfetto->out;

    proto_text(out, SWITCH_LAST_NAME, last->tid ? last->name : "swapper");
    proto_number(out, SWITCH_LAST_TID, last->tid);
    proto_number(out, SWITCH_LAST_STATE,
                 why == KERNEL_SLEEP  ? TASK_SLEEPING
                 : why == KERNEL_EXIT ? TASK_DEAD
                                      : TASK_RUNNABLE);
    proto_text(out, SWITCH_NEXT_NAME, next->tid ? next->name : "swapper");
    proto_number(out, SWITCH_NEXT_TID, next->tid);
    end_ftrace(perfetto, open);
}

static void wake(void *self, const struct kernel_event *event, uint64_t time_ns)
{
    struct perfetto *perfetto = self;
    struct open_ftrace open =
        begin_ftrace(perfetto, event->cpu, time_ns, event->thread->tid, FTRACE_WAKING);

    if (event->symbol)
        proto_text(&perfetto->out, WAKING_NAME, event->symbol->name);
    proto_number(&perfetto->out, WAKING_TID, event->id);
    end_ftrace(perfetto, open);
}

void export_perfetto(struct export_job *job)
{
    static const struct slice_writer writer = {start_thread, end_thread, begin, end,       instant,
                                               count,        switch_cpu, wake,  put_linked};
    struct perfetto perfetto = {.file = job->file, .sequences = FTRACE_SEQUENCE};

    /* With room for one plain event past a full batch. */
    array_reserve(&perfetto.out, BATCH_SIZE + ONE_BYTE_VARINTS);
    write_slices(job, &writer, &perfetto);
    flush(&perfetto);
    array_free(&perfetto.out);
}
