#include "cmd/view/export/feed.h"

struct fed_thread {
    uint64_t now_ns;
    uint32_t depth;
};

struct feed {
    const struct export_job *job;
    void (*take)(void *, const struct fed_event *);
    void *context;
    struct fed_thread *threads;
};

/* Blocks of one thread can overlap only in a file that was tampered with. */
ALWAYS_INLINE void give(const struct feed *feed, struct fed_event *event, enum fed_kind kind,
                        uint64_t time_ns)
{
    struct fed_thread *thread = &feed->threads[event->thread];

    event->kind = kind;
    event->time_ns = thread->now_ns = MAX(thread->now_ns, time_ns);
    thread->depth -= kind == FED_LEAVE;
    event->depth = thread->depth;
    thread->depth += kind == FED_ENTER;
    feed->take(feed->context, event);
}

/* What was open at the end of a block is open at the start of the next, in any sound file. */
static void close_calls(const struct feed *feed, struct fed_event event, size_t kept)
{
    static const struct open_call unknown = {.origin = CALL_INHERITED};
    static const struct call_event leave = {
        .kind = EVENT_LEAVE, .end = CALL_UNFINISHED, .call = &unknown};

    event.decoded = &leave;
    while (feed->threads[event.thread].depth > kept)
        give(feed, &event, FED_LEAVE, 0);
}

static void join_block(const struct feed *feed, struct fed_event event,
                       const struct call_stack *stack)
{
    close_calls(feed, event, stack->calls.count);
    if (event.block->follows_damage)
        give(feed, &event, FED_GAP, stack->now_ns);
    for (size_t depth = feed->threads[event.thread].depth; depth < stack->calls.count; depth++) {
        struct call_event entry = {.kind = EVENT_ENTER, .call = &stack->calls.items[depth]};

        event.decoded = &entry;
        give(feed, &event, FED_ENTER, entry.call->start_ns);
    }
}

/* Uses up the values. */
ALWAYS_INLINE void give_call(const struct feed *feed, struct fed_event *event, enum fed_kind kind,
                             struct cursor *values)
{
    if (likely(!values->left)) {
        give(feed, event, kind, event->decoded->time_ns);
        return;
    }
    event->values = *values;
    give(feed, event, kind, event->decoded->time_ns);
    event->values = *values = (struct cursor){0};
}

static void give_rare(const struct feed *feed, struct fed_event event)
{
    const struct call_event *decoded = event.decoded;

    event.amount = decoded->amount;
    event.values = decoded->note;
    if (decoded->kind == EVENT_STALL)
        give(feed, &event, FED_STALL, decoded->time_ns);
    else if (decoded->kind == EVENT_GAP)
        give(feed, &event, FED_GAP, decoded->time_ns);
    else if (decoded->kind == EVENT_ABANDON)
        give(feed, &event, FED_ABANDON, decoded->time_ns);
    else if (decoded->note_type == NOTE_MARK)
        give(feed, &event, FED_MARK, decoded->time_ns);
    else if (decoded->note_type == NOTE_COUNTERS)
        give(feed, &event, FED_COUNTERS, decoded->time_ns);
}

static void give_pause(const struct feed *feed, struct fed_event event, uint64_t end_ns,
                       uint64_t amount)
{
    event.amount = amount;
    if (amount && !feed->job->trace->lens.compensate)
        give(feed, &event, FED_PAUSE, end_ns);
}

static void feed_block(void *argument, struct call_decoder *decoder,
                       const struct calls_block *block)
{
    const struct feed *feed = argument;
    struct fed_event event = {.thread = block->thread, .block = block};
    uint64_t uncharged_ns = decoder->stack.stalled_ns;
    struct cursor arguments = {0}, result = {0};
    struct call_event decoded;

    if (ferror(feed->job->file))
        return;
    join_block(feed, event, &decoder->stack);
    event.decoded = &decoded;
    for (struct call_reader reader = reader_begin(decoder); reader_next(&reader, &decoded);) {
        if (unlikely(reader.top.stalled_ns != uncharged_ns)) {
            uint64_t stall_ns = decoded.kind == EVENT_STALL ? decoded.amount : 0;

            give_pause(feed, event, decoded.time_ns - stall_ns,
                       reader.top.stalled_ns - uncharged_ns - stall_ns);
            uncharged_ns = reader.top.stalled_ns;
        }
        if (decoded.kind == EVENT_ENTER) {
            give_call(feed, &event, FED_ENTER, &arguments);
        } else if (decoded.kind == EVENT_LEAVE) {
            give_call(feed, &event, FED_LEAVE, &result);
        } else if (decoded.kind == EVENT_NOTE && decoded.note_type == NOTE_ARGUMENTS) {
            arguments = decoded.note;
        } else if (decoded.kind == EVENT_NOTE && decoded.note_type == NOTE_RESULT) {
            result = decoded.note;
        } else {
            give_rare(feed, event);
        }
    }
    give_pause(feed, event, decoder->stack.now_ns, decoder->stack.stalled_ns - uncharged_ns);
    if (block->is_last)
        give(feed, &event, FED_THREAD_END, 0);
}

void feed_events(const struct export_job *job, void (*take)(void *, const struct fed_event *),
                 void *context)
{
    AUTO_FREE struct fed_thread *threads = allocate(job->trace->threads.count, sizeof *threads);
    struct feed feed = {job, take, context, threads};

    walk_blocks(job->trace, &(struct walk){feed_block, {&feed}, 1, EVERY_RUN});
    for (uint32_t thread = 0; thread < job->trace->threads.count; thread++)
        close_calls(&feed, (struct fed_event){.thread = thread}, 0);
}
