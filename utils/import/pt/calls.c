/* Merges the streams by time, and hands each step to the thread that took it. */
#include <inttypes.h>

#include "utils/base/activity.h"
#include "utils/base/heap.h"
#include "utils/import/pt/nesting.h"
#include "utils/import/pt/outputs.h"

enum { MOST_HELD_EVENTS = 1 << 21, MOST_GAP_WARNINGS = 10, MOST_GAP_FACTS = 1000 };

struct followed_stream;

struct pt_thread {
    struct nesting nesting;
    struct thread_entry entry;
    struct owner owner;
    const struct followed_stream *last_stream;
    bool is_running;
    struct pt_thread *sibling; /* in a raw capture, another thread of its address space */
};

/* A stream, and the thread that it is following. */
struct followed_stream {
    struct pt_flow flow;
    struct pt_thread *thread;
};

struct pt_conversion {
    struct capture *capture;
    ARRAY(struct pt_thread *) threads;
    struct map latest_threads;
    size_t held_events;
    uint64_t gaps;
};

static struct pt_thread *add_thread(struct pt_conversion *conversion,
                                    const struct followed_stream *stream)
{
    struct capture *capture = conversion->capture;
    const struct owner *owner = &stream->flow.owner;
    struct pt_thread *thread = allocate(1, sizeof *thread);
    struct thread_entry *entry = &thread->entry;

    thread->owner = *owner;
    if (capture->is_raw) {
        entry->tid = conversion->threads.count + 1;
        entry->pid = owner->space->pid ?: capture->space_count + 1;
        if (owner->space->pid)
            entry->name = capture_keep(capture, format_text("cr3=0x%" PRIx64, stream->flow.cr3));
    } else {
        entry->tid = owner->tid;
        entry->pid = owner->pid;
        entry->parent_pid = owner->space->parent_pid;
        entry->name = owner->tid ? "" : "idle";
        thread->nesting.task = task_of(&capture->tasks, owner->tid);
    }
    entry->id = trace_writer_add_thread(&capture->import->writer, *entry);
    spool_init(&thread->nesting.spool, capture->import, entry->id, &conversion->held_events);
    array_add(&conversion->threads, thread);
    return thread;
}

/* Nothing tells an address space's threads apart, except that none runs on two CPUs at once. */
static struct pt_thread *find_raw_thread(struct pt_conversion *conversion,
                                         const struct followed_stream *stream)
{
    uint64_t key = stream->flow.owner.space->pid;
    struct pt_thread *found = NULL;

    for (struct pt_thread *each = map_get(&conversion->latest_threads, key); each;
         each = each->sibling)
        if (!each->is_running && (!found || each->last_stream == stream))
            found = each;
    if (!found) {
        found = add_thread(conversion, stream);
        found->sibling = map_put(&conversion->latest_threads, key, found);
    }
    return found;
}

/* An exec starts a new thread of the trace. Each CPU has an idle thread, and all have the id 0. */
static struct pt_thread *find_thread(struct pt_conversion *conversion,
                                     const struct followed_stream *stream)
{
    const struct owner *owner = &stream->flow.owner;
    uint64_t key = owner->tid ?: UINT64_C(1) << 32 | stream->flow.stream->cpu;
    struct pt_thread *thread = map_get(&conversion->latest_threads, key);

    if (!thread || thread->owner.space != owner->space)
        map_put(&conversion->latest_threads, key, thread = add_thread(conversion, stream));
    return thread;
}

static void leave_thread(struct followed_stream *stream)
{
    if (stream->thread && stream->thread->last_stream == stream)
        stream->thread->is_running = false;
    stream->thread = NULL;
}

static void change_thread(struct pt_conversion *conversion, struct followed_stream *stream)
{
    const struct pt_flow *flow = &stream->flow;
    struct pt_thread *thread;

    leave_thread(stream);
    thread = conversion->capture->is_raw ? find_raw_thread(conversion, stream)
                                         : find_thread(conversion, stream);
    /* Only where the kernel switches stacks does a thread go on from the branch that it left by. */
    if (!flow->place.function || flow->place.function->role != CODE_SWITCH ||
        thread->nesting.departure == LEFT_NOT)
        thread->nesting.departure = LEFT_UNSEEN;
    thread->is_running = true;
    thread->last_stream = stream;
    stream->thread = thread;
}

ALWAYS_INLINE struct nesting *follow_owner(struct pt_conversion *conversion,
                                           struct followed_stream *stream)
{
    const struct owner *owner = &stream->flow.owner;

    if (unlikely(!stream->thread || stream->thread->owner.space != owner->space ||
                 stream->thread->owner.tid != owner->tid))
        change_thread(conversion, stream);
    return &stream->thread->nesting;
}

static void take_gap(struct pt_conversion *conversion, struct followed_stream *stream)
{
    static const char *const causes[] = {
        [GAP_OVERFLOW] = "the processor's trace buffer overflowed",
        [GAP_BUFFER] = "perf did not keep all of the processor trace",
        [GAP_NO_CODE] = "the code that ran was not to be found",
        [GAP_UNDECODABLE] = "the processor trace is damaged, or does not fit the code",
    };
    struct import_job *import = conversion->capture->import;

    /* A thread that has paused may have come back within the gap. */
    nesting_gap(follow_owner(conversion, stream), stream->flow.time_ns);
    import_loss(import, 0, causes[stream->flow.gap_cause]);
    conversion->gaps++;
    /* Without any of the code, the list of what is missing says it all. */
    if (conversion->gaps <= MOST_GAP_WARNINGS &&
        (conversion->capture->instructions || stream->flow.gap_cause != GAP_NO_CODE))
        import_warn(import, "%s", stream->flow.gap.text);
    else if (conversion->gaps <= MOST_GAP_FACTS)
        trace_writer_add(
            &import->writer, ENTRY_FACT,
            &(struct fact_entry){.topic = "import", .name = "gap", .text = stream->flow.gap.text});
}

enum { INSTRUCTIONS_BETWEEN_NOTES = 1 << 16 };

static void take_step(struct pt_conversion *conversion, struct followed_stream *stream)
{
    static const enum departure departures[] = {
        [ptic_call] = LEFT_BY_CALL,     [ptic_return] = LEFT_BY_RETURN,
        [ptic_jump] = LEFT_BY_JUMP,     [ptic_cond_jump] = LEFT_BY_JUMP,
        [ptic_far_call] = LEFT_BY_TRAP, [ptic_far_return] = LEFT_BY_FAR_RETURN,
        [ptic_far_jump] = LEFT_BY_JUMP,
    };
    const struct pt_flow *flow = &stream->flow;
    const struct pt_insn *instruction = &flow->instruction;

    if (likely(flow->type == STEP_INSTRUCTION || flow->type == STEP_INTERRUPT)) {
        struct nesting *nesting = follow_owner(conversion, stream);

        if (nesting->departure != LEFT_NOT)
            nesting_arrive(nesting, flow->time_ns, &flow->place);
        if (flow->type == STEP_INTERRUPT)
            nesting_depart(nesting, LEFT_BY_TRAP, flow->place.address);
        else if (instruction->iclass >= ptic_call && instruction->iclass <= ptic_far_jump)
            nesting_depart(nesting, departures[instruction->iclass],
                           instruction->ip + instruction->size);
    } else if (flow->type == STEP_PAUSE && stream->thread) {
        nesting_pause(&stream->thread->nesting, flow->time_ns, &flow->place);
        leave_thread(stream);
    } else if (flow->type == STEP_GAP) {
        take_gap(conversion, stream);
    }
    if (unlikely(flow->instructions % INSTRUCTIONS_BETWEEN_NOTES == 0))
        activity_reach(trace_writer_size(&conversion->capture->import->writer));
    if (unlikely(conversion->held_events >= MOST_HELD_EVENTS))
        array_for_each(thread, &conversion->threads)
            spool_flush(&(*thread)->nesting.spool);
}

static uint64_t end_threads(struct pt_conversion *conversion)
{
    uint64_t end_ns = 0;

    array_for_each(each, &conversion->threads) {
        struct pt_thread *thread = *each;
        const struct imported_task *task = thread->nesting.task;

        if (task && task->names.count) {
            thread->entry.name =
                task_name_at(task, MIN(thread->nesting.now_ns, thread->owner.space->end_ns - 1));
            trace_writer_add(&conversion->capture->import->writer, ENTRY_THREAD, &thread->entry);
        }
        end_ns = MAX(end_ns, thread->nesting.now_ns);
        nesting_deinit(&thread->nesting);
        free(thread);
    }
    array_free(&conversion->threads);
    map_clear(&conversion->latest_threads, NULL);
    return end_ns;
}

uint64_t convert_calls(struct capture *capture)
{
    AUTO_FREE struct followed_stream *streams = allocate(capture->streams.count, sizeof *streams);
    struct pt_conversion conversion = {.capture = capture};
    heap_t waiting = {0};

    for (size_t i = 0; i < capture->streams.count; i++) {
        flow_init(&streams[i].flow, capture, &capture->streams.items[i]);
        if (flow_next(&streams[i].flow))
            heap_push(&waiting, (struct heap_entry){streams[i].flow.time_ns, i, &streams[i]});
    }
    capture->start.start_ns = waiting.count ? heap_least_key(&waiting) : 0;
    capture->start.clock = capture->start.start_ns <= 1      ? "instructions"
                           : !capture->conversion.multiplier ? "cycle counter, in ticks"
                                                             : "cycle counter";
    import_begin(capture->import, &capture->start);
    /* A thread moves between CPUs, so its steps are in order only if all streams go by time. */
    while (waiting.count) {
        struct heap_entry next = heap_pop(&waiting);
        uint64_t until_ns = heap_least_key(&waiting);
        struct followed_stream *stream = next.value;
        bool has_step;

        do
            take_step(&conversion, stream);
        while ((has_step = flow_next(&stream->flow)) && stream->flow.time_ns <= until_ns);
        next.key = stream->flow.time_ns;
        if (has_step)
            heap_push(&waiting, next);
        else
            leave_thread(stream);
    }
    array_free(&waiting);
    for (size_t i = 0; i < capture->streams.count; i++)
        flow_deinit(&streams[i].flow);
    if (conversion.gaps > MOST_GAP_WARNINGS && capture->instructions)
        import_warn(capture->import, "there are %" PRIu64 " gaps in all; 'ftr info' lists more",
                    conversion.gaps);
    return end_threads(&conversion);
}
