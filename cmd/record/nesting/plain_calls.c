#include "cmd/record/nesting/plain_calls.h"

enum {
    /* The records are in another core's cache. */
    PREFETCH_RECORDS = 64,
    /* A stretch of plain calls this long is taken for the start of one that is worth a lock. */
    TRIAL_RECORDS = 64,
};

/* What the loop reads, and no other thread changes while it runs. */
struct loop_input {
    struct tracker *tracker;
    const struct probe_meaning *meanings;
    const struct timebase *timebase;
    uint64_t until_ns;
    /* With no coroutine about, a call anywhere further down the thread's own stack is plain. */
    bool has_no_coroutines;
};

static bool has_one_stack(const struct loop_input *input)
{
    const struct open_calls *open = &input->tracker->open;

    return open->segments.count == 1 && open->segments.items->kind == STACK_OWN &&
           input->has_no_coroutines;
}

static bool is_further_down(const struct loop_input *input, const struct stack_frame *top,
                            uint64_t slot)
{
    return slot < top->slot && range_has(input->tracker->own_stack, slot) &&
           !range_has(input->tracker->signal_stack, slot) && has_one_stack(input);
}

ALWAYS_INLINE uint64_t load_word(const struct record *record, size_t offset)
{
    uint64_t word;

    memcpy(&word, (const char *)record + offset, sizeof word);
    return word;
}

/*
 * It starts inside a call. Between outermost calls, which is what most are in a program that is not
 * instrumented, `top` is a frame that no record fits.
 */
static __attribute__((noinline)) const struct record *
take_batch(const struct loop_input *input, const struct record *next, const struct record *end)
{
    struct tracker *tracker = input->tracker;
    const struct timebase *timebase = input->timebase;
    /* Below this the conversion fits in 64 bits. */
    const uint64_t most_ticks =
        MIN(timebase->to.ticks - timebase->from.ticks, UINT64_MAX / (timebase->scale | 1));
    const struct probe_meaning *meanings = input->meanings;
    struct encoder_batch batch = batch_begin(&tracker->encoder);
    struct stack_frame outside = {.slot = UINT64_MAX, .function = UINT32_MAX}, *top;

    array_reserve(&tracker->open.frames, tracker->open.frames.count + batch.end - batch.next);
    top = array_last(&tracker->open.frames);
    /* From here on there is room for an event for each record that is left. */
    end = next + MIN((size_t)(end - next), batch.end - batch.next);
    for (; next < end; next++) {
        /* The 48-bit fields are read as whole words, and the neighbour is shifted out. */
        uint64_t ticks = (load_word(next, 0) - timebase->from.ticks) << 16 >> 16;
        uint64_t ns = timebase->from.ns + (ticks * timebase->scale >> 32);
        uint64_t slot = load_word(next, offsetof(struct record, ticks_high)) >> 16;
        uint32_t tag = __atomic_load_n(&next->tag, __ATOMIC_RELAXED);
        const struct probe_meaning *probe;
        uint8_t kind = tag;

        __builtin_prefetch(next + PREFETCH_RECORDS);
        if (unlikely(ticks > most_ticks))
            break;
        if (unlikely(ns > input->until_ns))
            break;
        if (unlikely(ns < batch.top.now_ns) || unlikely(tag >= record_tag(0, MAX_PROBES)))
            break;
        probe = &meanings[tag >> RECORD_DETAIL_SHIFT];
        if (unlikely(!shared_load(&probe->known)))
            break;
        if (kind == RECORD_EXIT || kind == RECORD_EXIT_PAIRED) {
            if (!is_exit_of(top, kind, probe->function, slot))
                break;
            if (unlikely(top->tail_calls | top->is_root)) {
                size_t tail_calls = top->tail_calls;

                if (tail_calls >= (size_t)(end - next) ||
                    (first_ended(top)->is_root && !has_one_stack(input)))
                    break;
                top = first_ended(top)->is_root ? &outside : first_ended(top) - 1;
                /* One record gives several events, so there is room for fewer records. */
                for (end -= tail_calls; tail_calls; tail_calls--)
                    batch_return(&batch, ns);
            } else {
                top--;
            }
            batch_return(&batch, ns);
            continue;
        }
        if (unlikely(probe->function > LAST_BATCH_FUNCTION))
            break;
        if (likely((kind == RECORD_ENTER || kind == RECORD_ENTER_PAIRED) &&
                   is_callee(top, slot, probe->inlined))) {
            *++top = call_frame(kind, probe->function, slot, false);
        } else if (is_nested_tail_call(top, kind, slot)) {
            top[1] = tail_frame(top, probe->function, slot);
            top++;
        } else if (kind == RECORD_ENTER && is_further_down(input, top, slot)) {
            bool is_root = top == &outside;

            top = is_root ? tracker->open.frames.items : top + 1;
            *top = call_frame(RECORD_ENTER, probe->function, slot, is_root);
        } else {
            break;
        }
        batch_enter(&batch, ns, probe->function);
    }
    if (top == &outside)
        tracker->open.frames.count = tracker->open.segments.count = 0;
    else
        tracker->open.frames.count = top + 1 - tracker->open.frames.items;
    batch_end(&tracker->encoder, &batch);
    return next;
}

const struct record *take_plain_calls(struct tracker *tracker, const struct probes *probes,
                                      const struct timebase *timebase, const struct record *next,
                                      const struct record *end, uint64_t until_ns)
{
    const struct loop_input input = {tracker, probes->meanings.items, timebase, until_ns,
                                     map_is_empty(&tracker->image->parked) &&
                                         map_is_empty(&tracker->image->declared)};
    const struct record *first = next;

    if (!tracker->open.frames.count)
        return next;
    next = take_batch(&input, next, next + MIN(end - next, TRIAL_RECORDS));
    if (next - first >= TRIAL_RECORDS / 2) {
        /* From here to the lock, only this stream's own tracker and encoder may be changed. */
        worker_unlock(tracker->worker);
        for (const struct record *before = first; next > before && tracker->open.frames.count;)
            next = take_batch(&input, before = next, end);
        if (tracker->worker)
            encoder_pack_if_full(&tracker->encoder, &tracker->worker->compressors);
        worker_lock(tracker->worker);
    }
    return next;
}
