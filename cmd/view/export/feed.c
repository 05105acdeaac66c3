#include "cmd/view/export/feed.h"

static void give(const struct feed *feed, struct fed_event event, enum fed_kind kind,
                 uint64_t time_ns)
{
    event.thread = feed->thread - feed->threads;
    event.block = feed->block;
    fed_event_place(&event, feed->thread, kind, time_ns);
    feed->feeder->take(feed->context, &event);
}

/* What was open at the end of a block is open at the start of the next, in any sound file. */
static void close_calls(const struct feed *feed, size_t kept)
{
    static const struct open_call unknown = {.origin = CALL_INHERITED};
    static const struct call_event leave = {
        .kind = EVENT_LEAVE, .end = CALL_UNFINISHED, .call = &unknown};

    while (feed->thread->depth > kept)
        give(feed, (struct fed_event){.decoded = &leave}, FED_LEAVE, 0);
}

bool feed_start_block(struct feed *feed, const struct call_decoder *decoder,
                      const struct calls_block *block)
{
    const struct call_stack *stack = &decoder->stack;

    if (ferror(feed->job->file))
        return false;
    feed->block = block;
    feed->thread = &feed->threads[block->thread];
    feed->uncharged_ns = stack->stalled_ns;
    feed->arguments = feed->result = (struct cursor){0};
    close_calls(feed, stack->calls.count);
    if (block->follows_damage)
        give(feed, (struct fed_event){0}, FED_GAP, stack->now_ns);
    while (feed->thread->depth < stack->calls.count) {
        struct call_event entry = {.kind = EVENT_ENTER,
                                   .call = &stack->calls.items[feed->thread->depth]};

        give(feed, (struct fed_event){.decoded = &entry}, FED_ENTER, entry.call->start_ns);
    }
    return true;
}

static void give_pause(const struct feed *feed, uint64_t end_ns, uint64_t amount)
{
    if (amount && !feed->skips_pauses)
        give(feed, (struct fed_event){.amount = amount}, FED_PAUSE, end_ns);
}

/* Uses up the values. */
static void give_call(const struct feed *feed, const struct call_event *decoded, enum fed_kind kind,
                      struct cursor *values)
{
    give(feed, (struct fed_event){.values = *values, .decoded = decoded}, kind, decoded->time_ns);
    *values = (struct cursor){0};
}

static void take_note(struct feed *feed, const struct call_event *decoded)
{
    struct fed_event event = {.values = decoded->note, .decoded = decoded};

    if (decoded->note_type == NOTE_ARGUMENTS)
        feed->arguments = decoded->note;
    else if (decoded->note_type == NOTE_RESULT)
        feed->result = decoded->note;
    else if (decoded->note_type == NOTE_MARK)
        give(feed, event, FED_MARK, decoded->time_ns);
    else if (decoded->note_type == NOTE_COUNTERS)
        give(feed, event, FED_COUNTERS, decoded->time_ns);
}

void feed_any(struct feed *feed, struct call_event decoded, uint64_t uncharged_ns)
{
    static const enum fed_kind others[] = {
        [EVENT_STALL] = FED_STALL, [EVENT_GAP] = FED_GAP, [EVENT_ABANDON] = FED_ABANDON};
    uint64_t stall_ns = decoded.kind == EVENT_STALL ? decoded.amount : 0;

    give_pause(feed, decoded.time_ns - stall_ns, uncharged_ns - feed->uncharged_ns - stall_ns);
    feed->uncharged_ns = uncharged_ns;
    if (decoded.kind == EVENT_ENTER)
        give_call(feed, &decoded, FED_ENTER, &feed->arguments);
    else if (decoded.kind == EVENT_LEAVE)
        give_call(feed, &decoded, FED_LEAVE, &feed->result);
    else if (decoded.kind == EVENT_NOTE)
        take_note(feed, &decoded);
    else
        give(feed, (struct fed_event){.amount = decoded.amount, .decoded = &decoded},
             others[decoded.kind], decoded.time_ns);
}

void feed_end_block(struct feed *feed, const struct call_decoder *decoder)
{
    give_pause(feed, decoder->stack.now_ns, decoder->stack.stalled_ns - feed->uncharged_ns);
    if (feed->block->is_last)
        give(feed, (struct fed_event){0}, FED_THREAD_END, 0);
}

void feed_events(const struct export_job *job, const struct feeder *feeder, void *context)
{
    struct trace *trace = job->trace;
    AUTO_FREE struct fed_thread *threads = allocate(trace->threads.count, sizeof *threads);
    struct feed feed = {job, feeder, context, threads, .skips_pauses = trace->lens.compensate};

    walk_blocks(trace, &(struct walk){feeder->take_block, {&feed}, 1, EVERY_RUN});
    feed.block = NULL;
    for (feed.thread = threads; feed.thread < threads + trace->threads.count; feed.thread++)
        close_calls(&feed, 0);
}
