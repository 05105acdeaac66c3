#include "utils/trace/read/timeline.h"

struct timeline_thread {
    ARRAY(struct calls_block) blocks;
    size_t next_block;
    struct call_decoder *decoder; /* null before its first event and after its last */
    struct call_reader reader;
    struct timeline_event next;
    /* Of the calls that are open after damage, or at the start of the range. */
    size_t context_shown;
    size_t context_count;
    bool has_next;
    /* For the event that was given, the one that is skipped and the one after. */
    bytes_t values[3];
    size_t values_kept;
};

void timeline_init(struct timeline *timeline, struct trace *trace, const bool *chosen,
                   bool by_thread)
{
    struct scanner scanner = trace_scan(trace);
    struct calls_block calls;

    *timeline =
        (struct timeline){.trace = trace,
                          .by_thread = by_thread,
                          .decompressor = allocated(ZSTD_createDCtx()),
                          .threads = allocate(trace->threads.count, sizeof *timeline->threads)};
    while (trace_next_calls(trace, &scanner, &calls))
        if (!chosen || chosen[calls.thread])
            array_add(&timeline->threads[calls.thread].blocks, calls);
}

static void release(struct timeline_thread *thread)
{
    if (thread->decoder)
        decoder_deinit(thread->decoder);
    free(thread->decoder);
    thread->decoder = NULL;
    thread->has_next = false;
    array_free(&thread->blocks);
}

void timeline_deinit(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->trace->threads.count; i++) {
        release(&timeline->threads[i]);
        for (size_t j = 0; j < COUNT_OF(timeline->threads[i].values); j++)
            array_free(&timeline->threads[i].values[j]);
    }
    free(timeline->threads);
    array_free(&timeline->waiting);
    ZSTD_freeDCtx(timeline->decompressor);
}

ALWAYS_INLINE void set_next(struct timeline_thread *thread, const struct call_event *event,
                            size_t depth)
{
    struct timeline_event *next = &thread->next;

    next->kind = event->kind;
    next->previous_ns = next->time_ns;
    next->time_ns = thread->reader.top.now_ns;
    next->depth = depth;
    if (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE) {
        next->function = event->call->function;
        next->origin = event->call->origin;
        if (unlikely(next->origin == CALL_RESUMED))
            next->id = event->call->id;
    }
    if (event->kind == EVENT_LEAVE) {
        next->end = event->end;
        next->total_ns = event->total_ns;
        if (unlikely(event->end == CALL_SUSPENDED))
            next->id = event->id;
    } else if (event->kind != EVENT_ENTER) {
        next->id = event->id;
        next->amount = event->amount;
    }
}

/* Returns whether that has given an event: the gap that damage has left. */
static bool load_next_block(struct timeline *timeline, struct timeline_thread *thread)
{
    struct calls_block calls = thread->blocks.items[thread->next_block++];

    calls.follows_damage |= thread->decoder->malformed;
    decoder_load(thread->decoder, timeline->decompressor, timeline->trace, &calls);
    thread->reader = reader_begin(thread->decoder);
    if (!calls.follows_damage && thread->next_block > 1)
        return false;
    thread->context_shown = 0;
    thread->context_count = thread->decoder->stack.calls.count;
    if (thread->next_block == 1)
        thread->next.time_ns = thread->reader.top.now_ns;
    if (!calls.follows_damage)
        return false;
    set_next(thread, &(struct call_event){.kind = EVENT_GAP}, 0);
    return true;
}

/* Returns whether the note is an event of its own. */
static bool take_note(const struct timeline *timeline, struct timeline_thread *thread,
                      struct call_event event)
{
    bool is_event = event.note_type == NOTE_MARK ||
                    (event.note_type == NOTE_COUNTERS && !timeline->skips_counters);
    bytes_t *copy;

    if (!is_event && event.note_type != NOTE_ARGUMENTS && event.note_type != NOTE_RESULT)
        return false;
    /* Only a malformed trace has two notes for one event. */
    thread->values_kept += !thread->next.values.left;
    copy = &thread->values[thread->values_kept % COUNT_OF(thread->values)];
    copy->count = 0;
    bytes_put(copy, event.note.next, event.note.left);
    thread->next.values = cursor_over(copy->items, copy->count);
    thread->next.note_type = event.note_type;
    return is_event;
}

/* Goes on from a read that has `found` this event, or has reached the end of its block. */
ALWAYS_INLINE void advance_from(struct timeline *timeline, struct timeline_thread *thread,
                                struct call_event event, bool found)
{
    for (;; found = reader_next(&thread->reader, &event)) {
        if (likely(found)) {
            if (likely(event.kind != EVENT_NOTE) || take_note(timeline, thread, event))
                break;
            continue;
        }
        if (thread->decoder->malformed)
            damage_add(&timeline->trace->damage,
                       thread->blocks.items[thread->next_block - 1].block.offset);
        if (thread->next_block == thread->blocks.count) {
            release(thread);
            return;
        }
        if (load_next_block(timeline, thread))
            return;
    }
    set_next(thread, &event, reader_depth(&thread->reader) - (event.kind == EVENT_ENTER));
}

static void advance(struct timeline *timeline, struct timeline_thread *thread)
{
    struct call_event event = {0};
    bool found;

    thread->next.values.left = 0;
    if (unlikely(thread->context_shown < thread->context_count)) {
        event =
            (struct call_event){.kind = EVENT_ENTER,
                                .call = &thread->decoder->stack.calls.items[thread->context_shown]};
        set_next(thread, &event, thread->context_shown++);
        return;
    }
    found = reader_next(&thread->reader, &event);
    advance_from(timeline, thread, event, found);
}

static void start_thread(struct timeline *timeline, struct timeline_thread *thread)
{
    thread->decoder = allocate(1, sizeof *thread->decoder);
    thread->has_next = true;
    thread->next.thread = thread - timeline->threads;
    if (!load_next_block(timeline, thread))
        advance(timeline, thread);
}

static void enqueue(struct timeline *timeline, struct timeline_thread *thread, uint64_t time_ns)
{
    heap_push(&timeline->waiting, (struct heap_entry){time_ns, thread - timeline->threads, thread});
}

static bool start_next_run(struct timeline *timeline)
{
    struct id_range range;

    if (timeline->next_run == timeline->trace->runs.count)
        return false;
    range = timeline->trace->runs.items[timeline->next_run++].threads;
    for (uint32_t i = 0; i < range.count; i++) {
        struct timeline_thread *thread = &timeline->threads[range.first + i];

        if (thread->blocks.count)
            enqueue(timeline, thread, thread->blocks.items[0].block.header.begin_ns);
    }
    return true;
}

static uint64_t turn_end_ns(const struct timeline *timeline)
{
    return timeline->by_thread ? UINT64_MAX : heap_least_key(&timeline->waiting);
}

static bool choose_thread(struct timeline *timeline)
{
    for (struct timeline_thread *thread = timeline->current;; timeline->current = thread) {
        if (thread && thread->has_next) {
            if (thread->next.time_ns <= turn_end_ns(timeline))
                return true;
            enqueue(timeline, thread, thread->next.time_ns);
        }
        while (!timeline->waiting.count)
            if (!start_next_run(timeline))
                return false;
        thread = heap_pop(&timeline->waiting).value;
        if (!thread->decoder)
            start_thread(timeline, thread);
    }
}

bool timeline_next(struct timeline *timeline, struct timeline_event *event)
{
    if (!choose_thread(timeline))
        return false;
    *event = timeline->current->next;
    advance(timeline, timeline->current);
    return true;
}

const struct timeline_event *timeline_peek(const struct timeline *timeline)
{
    return timeline->current->has_next ? &timeline->current->next : NULL;
}

void timeline_skip(struct timeline *timeline)
{
    advance(timeline, timeline->current);
}

bool timeline_lend(const struct timeline *timeline, struct timeline_turn *turn)
{
    const struct timeline_thread *thread = timeline->current;

    turn->reader = thread->reader;
    turn->end_ns = turn_end_ns(timeline);
    return thread->context_shown == thread->context_count && thread->next.time_ns <= turn->end_ns;
}

void timeline_take_back(struct timeline *timeline, struct call_reader reader,
                        struct call_event event, bool found)
{
    timeline->current->reader = reader;
    timeline->current->next.values.left = 0;
    advance_from(timeline, timeline->current, event, found);
}
