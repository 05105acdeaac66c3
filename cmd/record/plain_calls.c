#include "cmd/record/plain_calls.h"

/* The records are in another core's cache. */
enum { PREFETCH_RECORDS = 64 };

/* The thread's outermost call is never ended here, so there is always a `top`. */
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
    struct frame *top;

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

            if (unlikely(top->function != probe->function || top[1 - (long)ending].is_root ||
                         below > (kind == RECORD_EXIT ? 0 : NEAR_BYTES) ||
                         ending > batch.end - batch.next))
                break;
            top -= ending;
            do
                batch_return(&batch, ns);
            while (unlikely(--ending));
        } else {
            uint32_t tail_calls = kind == RECORD_ENTER_TAIL ? top->tail_calls + 1 : 0;
            bool fits = kind == RECORD_ENTER_TAIL ? !below && tail_calls <= MAX_TAIL_CALLS
                                                  : below - !probe->inlined <= NEAR_BYTES;

            if (unlikely(!fits || !record_is_call(kind) || probe->function > LAST_BATCH_FUNCTION))
                break;
            *++top = (struct frame){slot, probe->function, tail_calls, false,
                                    kind == RECORD_ENTER_PAIRED};
            batch_enter(&batch, ns, probe->function);
        }
        next++;
    }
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
    const struct record *before;

    if (!tracker->open.frames.count)
        return next;
    do {
        before = next;
        next = take_batch(tracker, probes, timebase, next, end, until_ns, last_ns);
    } while (next - before >= BATCH_EVENTS / 2);
    return next;
}
