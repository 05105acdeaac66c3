#include "cmd/record/resources/resources.h"

#include "cmd/record/nesting/hot_loop.h"
#include "utils/trace/resources/writer.h"

enum { RECENT_LOCKS = 64, PAYLOAD_RECORDS = sizeof(struct number_payload) / RECORD_SIZE };

struct thread_writers {
    struct resource_writer heap;
    struct resource_writer locks;
    uint64_t recent_locks[RECENT_LOCKS]; /* whose names have been looked for */
};

void resources_write_facts(const struct resources *resources, struct trace_writer *writer)
{
    if (resources->request->heap)
        trace_writer_add(
            writer, ENTRY_FACT,
            &(struct fact_entry){RESOURCES_TOPIC, RESOURCES_HEAP, "allocations are recorded", 0});
    if (resources->request->locks)
        trace_writer_add(
            writer, ENTRY_FACT,
            &(struct fact_entry){RESOURCES_TOPIC, RESOURCES_LOCKS, "locks are recorded", 0});
}

void resources_deinit(struct resources *resources)
{
    stack_writer_deinit(&resources->stacks);
    variables_deinit(&resources->variables);
}

static struct thread_writers *writers_of(struct resource_stream *stream)
{
    struct tracker *tracker = stream->tracker;

    if (likely(stream->writers))
        return stream->writers;
    tracker_announce(tracker);
    stream->writers = allocate(1, sizeof *stream->writers);
    resource_writer_init(&stream->writers->heap, tracker->encoder.writer, BLOCK_HEAP,
                         tracker->thread.id, stream->ids);
    resource_writer_init(&stream->writers->locks, tracker->encoder.writer, BLOCK_LOCKS,
                         tracker->thread.id, stream->ids);
    return stream->writers;
}

void resources_take(struct resources *resources, struct resource_stream *stream, uint64_t ns,
                    const struct record *data, uint32_t tag, uint64_t address)
{
    struct thread_writers *writers = writers_of(stream);
    struct resource_event event = {
        .time_ns = ns,
        .address = address,
        .value = data ? load_word(data + 1, sizeof(struct part_header)) : 0,
        .stack = stack_entry_of(&resources->stacks, tag >> RECORD_DETAIL_SHIFT),
        .kind = (uint8_t)tag / DETAILS_PER_EVENT - 1,
        .detail = tag % DETAILS_PER_EVENT};
    uint64_t *recent = &writers->recent_locks[address / sizeof address % RECENT_LOCKS];

    resources->allocations += event.kind == HEAP_ALLOCATE;
    if (is_heap_event(event.kind)) {
        resource_writer_add(&writers->heap, &event);
        return;
    }
    resources->acquisitions += event.kind == LOCK_ACQUIRE || event.kind == LOCK_ACQUIRE_SHARED;
    resources->waits += event.kind == LOCK_WAIT;
    if (*recent != address)
        variables_name(&resources->variables, stream->ids.program, *recent = address);
    resource_writer_add(&writers->locks, &event);
}

const struct record *resources_take_quickly(struct resources *resources,
                                            struct resource_stream *stream,
                                            const struct timebase *timebase,
                                            const struct record *next, const struct record *end)
{
    const struct loop_clock clock = clock_until(timebase, UINT64_MAX);

    while (next < end) {
        bool has_data =
            tag_of(next) == record_tag(RECORD_DATA, RECORD_SIZE) && end - next > PAYLOAD_RECORDS;
        const struct record *last = next + (has_data ? PAYLOAD_RECORDS : 0);
        uint32_t tag = tag_of(last);
        uint64_t ns;

        if (!is_resource_record(tag) || !time_of(&clock, last, &ns))
            break;
        resources_take(resources, stream, ns, has_data ? next : NULL, tag, slot_of(last));
        next = last + 1;
    }
    return next;
}

static void add_to_both(const struct resources *resources, struct resource_stream *stream,
                        struct resource_event event)
{
    if (resources->request->heap)
        resource_writer_add(&writers_of(stream)->heap, &event);
    if (resources->request->locks)
        resource_writer_add(&writers_of(stream)->locks, &event);
}

void resources_add_gap(struct resources *resources, struct resource_stream *stream, uint64_t ns)
{
    if (resources)
        add_to_both(resources, stream, (struct resource_event){ns, .kind = RESOURCE_GAP});
}

void resources_skip_hole(struct resources *resources, struct resource_stream *stream, uint64_t ns)
{
    struct resource_writer *locks = stream->writers ? &stream->writers->locks : NULL;

    if (resources && resources->request->heap)
        resource_writer_add(&writers_of(stream)->heap,
                            &(struct resource_event){ns, .kind = RESOURCE_GAP});
    /* Nothing more is known of what it held or waited for at its last event. */
    if (locks && locks->header.end_ns)
        resource_writer_add(locks,
                            &(struct resource_event){locks->header.end_ns, .value = THREAD_EXITED,
                                                     .kind = RESOURCE_THREAD_END});
}

void resource_stream_add_stall(struct resource_stream *stream, uint64_t end_ns, uint64_t ns)
{
    struct resource_writer *locks = stream->writers ? &stream->writers->locks : NULL;
    uint64_t last_ns = locks ? locks->header.end_ns : 0;

    if (!last_ns || end_ns <= last_ns)
        return;
    ns = MIN(ns, end_ns - last_ns);
    resource_writer_add(locks,
                        &(struct resource_event){end_ns - ns, .value = ns, .kind = LOCK_STALL});
}

void resource_stream_flush(struct resource_stream *stream)
{
    if (stream->writers) {
        resource_writer_flush(&stream->writers->heap);
        resource_writer_flush(&stream->writers->locks);
    }
}

void resources_end_thread(struct resources *resources, struct resource_stream *stream, uint64_t ns,
                          bool has_executed)
{
    enum thread_end end = has_executed         ? THREAD_EXECUTED
                          : stream->has_exited ? THREAD_EXITED
                                               : THREAD_WAS_CUT_OFF;

    if (!resources || !(stream->writers || has_executed))
        return;
    add_to_both(resources, stream,
                (struct resource_event){ns, .value = end, .kind = RESOURCE_THREAD_END});
    resource_writer_deinit(&stream->writers->heap);
    resource_writer_deinit(&stream->writers->locks);
    free(stream->writers);
    stream->writers = NULL;
}
