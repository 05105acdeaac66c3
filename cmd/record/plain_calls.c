#include "cmd/record/plain_calls.h"

/* The records are in another core's cache. */
enum { PREFETCH_RECORDS = 64 };

/* With no coroutine about, a call anywhere further down the thread's own stack is a plain one. */
static bool has_one_stack(const struct tracker *tracker)
{
    return tracker->open.segments.count == 1 && tracker->open.segments.items->kind == STACK_OWN &&
           RB_EMPTY(&tracker->image->parked) && RB_EMPTY(&tracker->image->declared);
}

static bool is_further_down(const struct tracker *tracker, const struct frame *top, uint64_t slot)
{
    return slot < top->slot && range_has(tracker->own_stack, slot) &&
           !range_has(tracker->signal_stack, slot) && has_one_stack(tracker);
}

/*
 * It starts inside a call. Between outermost calls, which is what most are in a program that is not
 * instrumented, `top` is a frame that no record fits.
 */
static const struct record *take_batch(struct tracker *tracker, const struct probes *probes,
                                       const struct timebase *timebase, const struct record *next,
                                       const struct record *end, uint64_t until_ns,
                                       uint64_t *last_ns)
{
    const uint64_t from_ticks = timebase->from.ticks, from_ns = timebase->from.ns;
    const uint64_t scale = timebase->scale;
    /* Below this the conversion fits in 64 bits. */
    const uint64_t most_ticks = MIN(timebase->to.ticks - from_ticks, UINT64_MAX / (scale | 1));
    const struct probe_meaning *meanings = probes->meanings.items;
    const size_t meaning_count = probes->meanings.count;
    struct encoder_batch batch = batch_begin(&tracker->encoder);
    struct frame outside = {.slot = UINT64_MAX, .function = UINT32_MAX}, *top;

    array_reserve(&tracker->open.frames, tracker->open.frames.count + batch.end - batch.next);
    top = array_last(&tracker->open.frames);
    while (next < end && batch.next < batch.end) {
        uint64_t ticks = record_ticks_since(next, from_ticks), slot = record_value(next);
        uint64_t ns = MAX(from_ns + (ticks * scale >> 32), batch.top.now_ns);
        uint64_t below = top->slot - slot;
        uint32_t tag = __atomic_load_n(&next->tag, __ATOMIC_RELAXED), kind = (uint8_t)tag;
        const struct probe_meaning *probe;

        __builtin_prefetch(next + PREFETCH_RECORDS);
        if (unlikely(ticks > most_ticks || ns > until_ns ||
                     tag >> RECORD_DETAIL_SHIFT >= meaning_count))
            break;
        probe = &meanings[tag >> RECORD_DETAIL_SHIFT];
        if (unlikely(!probe->known))
            break;
        if (kind == RECORD_EXIT || kind == RECORD_EXIT_PAIRED) {
            size_t ending = top->tail_calls + 1;

            if (unlikely(top->function != probe->function ||
                         below > (kind == RECORD_EXIT ? 0 : NEAR_BYTES) ||
                         ending > batch.end - batch.next))
                break;
            if (likely(!top[1 - (long)ending].is_root))
                top -= ending;
            else if (has_one_stack(tracker))
                top = &outside;
            else
                break;
            do
                batch_return(&batch, ns);
            while (unlikely(--ending));
        } else {
            uint32_t tail_calls = kind == RECORD_ENTER_TAIL ? top->tail_calls + 1 : 0;
            bool fits = kind == RECORD_ENTER_TAIL ? !below && tail_calls <= MAX_TAIL_CALLS
                                                  : below - !probe->inlined <= NEAR_BYTES;

            if (unlikely(!record_is_call(kind) || probe->function > LAST_BATCH_FUNCTION))
                break;
            if (likely(fits)) {
                *++top = (struct frame){slot, probe->function, tail_calls, false,
                                        kind == RECORD_ENTER_PAIRED};
            } else if (kind == RECORD_ENTER && is_further_down(tracker, top, slot)) {
                bool is_root = top == &outside;

                top = is_root ? tracker->open.frames.items : top + 1;
                *top = (struct frame){slot, probe->function, 0, is_root, false};
            } else {
                break;
            }
            batch_enter(&batch, ns, probe->function);
        }
        next++;
    }
    if (top == &outside)
        tracker->open.frames.count = tracker->open.segments.count = 0;
    else
        tracker->open.frames.count = top + 1 - tracker->open.frames.items;
    batch_end(&tracker->encoder, &batch);
    *last_ns = MAX(*last_ns, batch.top.now_ns);
    return next;
}

const struct record *take_plain_calls(struct tracker *tracker, const struct probes *probes,
                                      const struct timebase *timebase, const struct record *next,
                                      const struct record *end, uint64_t until_ns,
                                      uint64_t *last_ns)
{
    while (tracker->open.frames.count) {
        const struct record *before = next;

        next = take_batch(tracker, probes, timebase, next, end, until_ns, last_ns);
        if (next - before < BATCH_EVENTS / 2)
            break;
    }
    return next;
}
