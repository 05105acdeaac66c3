#include "cmd/record/nesting/plain_calls.h"

#include "cmd/record/nesting/hot_loop.h"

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
    struct loop_clock clock;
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

ALWAYS_INLINE bool is_exit_record_of(const struct loop_input *input, const struct stack_frame *call,
                                     uint32_t kind, uint32_t tag, const struct record *record)
{
    const struct probe_meaning *probe = &input->meanings[tag >> RECORD_DETAIL_SHIFT];

    return likely(shared_load(&probe->known)) &&
           likely(is_exit_of(call, kind, probe->function, slot_of(record)));
}

/* False if it is too late, or goes back. The encoder makes the first test too, so that is free. */
ALWAYS_INLINE bool find_time(const struct loop_input *input, const struct encoder_batch *batch,
                             const struct record *record, uint64_t *ns)
{
    return time_of(&input->clock, record, ns) &&
           (likely(*ns - batch->top.now_ns < STEP_ESCAPE) || *ns > batch->top.now_ns);
}

/* Most calls call nothing, and need no place on either stack. */
ALWAYS_INLINE bool take_exit_at_once(const struct loop_input *input, struct loop_state *state,
                                     struct stack_frame call, uint32_t entry_tag)
{
    uint32_t tag;
    uint64_t ns;

    if (unlikely(state->next == state->end))
        return false;
    tag = tag_of(state->next);
    /* Only a paired exit has a probe of its own. */
    if (call.is_paired ? kind_of(tag) != RECORD_EXIT_PAIRED ||
                             !is_exit_record_of(input, &call, RECORD_EXIT_PAIRED, tag, state->next)
                       : tag != entry_tag - RECORD_ENTER + RECORD_EXIT ||
                             unlikely(slot_of(state->next) != call.slot))
        return false;
    if (!find_time(input, &state->batch, state->next, &ns))
        return false;
    batch_return_at_once(&state->batch, ns);
    state->next++;
    return true;
}

ALWAYS_INLINE bool is_plain_entry(const struct loop_input *input, const struct loop_state *state,
                                  uint32_t kind, const struct probe_meaning *probe, uint64_t slot)
{
    const struct stack_frame *top = state->top;

    if (kind == RECORD_ENTER_TAIL)
        return is_nested_tail_call(top, kind, slot);
    if (kind == RECORD_ENTER_PAIRED)
        return likely(is_callee(top, slot, probe->inlined)) ||
               (top == state->outside && is_further_down(input, top, slot));
    return likely(is_callee(top, slot, false)) || is_further_down(input, top, slot);
}

ALWAYS_INLINE bool fits_context(const struct tracker *tracker, uint32_t tag, uint64_t slot)
{
    return !tracker->context || context_fits(tracker->context, tag >> RECORD_DETAIL_SHIFT, slot);
}

ALWAYS_INLINE bool take_entry(const struct loop_input *input, struct loop_state *state,
                              uint32_t kind, uint32_t tag)
{
    const struct probe_meaning *probe = &input->meanings[tag >> RECORD_DETAIL_SHIFT];
    uint64_t slot = slot_of(state->next), ns;
    struct stack_frame *top = state->top;
    uint32_t function;
    uint16_t site;

    if (kind == RECORD_ENTER_PAIRED && slot & SLOT_SHARED) {
        if (greenlet_named(slot) != (top == state->outside ? 0 : greenlet_at(top->slot)))
            return false;
        slot = top == state->outside ? outermost_slot(input->tracker, slot) : top->slot;
    }
    if (unlikely(!shared_load(&probe->known)))
        return false;
    function = probe->function;
    site = probe->site;
    if (unlikely(function > LAST_BATCH_FUNCTION) ||
        (unlikely(top == state->outside) && !fits_context(input->tracker, tag, slot)) ||
        unlikely(!is_plain_entry(input, state, kind, probe, slot)) ||
        !find_time(input, &state->batch, state->next, &ns))
        return false;
    batch_put_entry(&state->batch, ns, function, site);
    state->next++;
    if (kind == RECORD_ENTER_TAIL) {
        *++state->top = tail_frame(top, function, slot);
    } else if (unlikely(top == state->outside)) {
        state->top = input->tracker->open.frames.items;
        *state->top = call_frame(kind, function, slot, true);
    } else if (take_exit_at_once(input, state, call_frame(kind, function, slot, false), tag)) {
        return true;
    } else {
        *++state->top = call_frame(kind, function, slot, false);
    }
    stack_top_push(&state->batch.top, function, CALL_ENTERED)->site = site;
    return true;
}

ALWAYS_INLINE bool take_exit(const struct loop_input *input, struct loop_state *state,
                             uint32_t kind, uint32_t tag)
{
    struct stack_frame *top = state->top;
    uint64_t ns;

    if (!is_exit_record_of(input, top, kind, tag, state->next) ||
        !find_time(input, &state->batch, state->next, &ns))
        return false;
    if (unlikely(top->tail_calls | top->is_root)) {
        size_t tail_calls = top->tail_calls;

        if (tail_calls >= (size_t)(state->end - state->next) ||
            (first_ended(top)->is_root && !has_one_stack(input)))
            return false;
        state->top = first_ended(top)->is_root ? state->outside : first_ended(top) - 1;
        /* One record gives several events, so there is room for fewer records. */
        for (state->end -= tail_calls; tail_calls; tail_calls--)
            batch_return(&state->batch, ns);
    } else {
        state->top--;
    }
    batch_return(&state->batch, ns);
    state->next++;
    return true;
}

/* It starts inside a call. */
static __attribute__((noinline)) const struct record *
take_batch(const struct loop_input *input, const struct record *next, const struct record *end)
{
    struct open_calls *open = &input->tracker->open;
    struct stack_frame outside = {.slot = UINT64_MAX, .function = UINT32_MAX}; /* no record fits */
    struct loop_state state = {
        .next = next, .outside = &outside, .batch = batch_begin(&input->tracker->encoder)};
    size_t room = state.batch.end - state.batch.next;

    array_reserve(&open->frames, open->frames.count + room);
    state.top = array_last(&open->frames);
    state.end = next + MIN((size_t)(end - next), room);
    for (bool is_taken = true; is_taken && state.next < state.end;) {
        uint32_t tag = tag_of(state.next), kind = kind_of(tag);

        __builtin_prefetch(state.next + PREFETCH_RECORDS);
        /* Each kind gets its own copy of the code, with only the tests that it needs. */
        if (likely(kind == RECORD_ENTER))
            is_taken = take_entry(input, &state, RECORD_ENTER, tag);
        else if (likely(kind == RECORD_EXIT))
            is_taken = take_exit(input, &state, RECORD_EXIT, tag);
        else if (kind == RECORD_ENTER_PAIRED)
            is_taken = take_entry(input, &state, RECORD_ENTER_PAIRED, tag);
        else if (kind == RECORD_EXIT_PAIRED)
            is_taken = take_exit(input, &state, RECORD_EXIT_PAIRED, tag);
        else
            is_taken =
                kind == RECORD_ENTER_TAIL && take_entry(input, &state, RECORD_ENTER_TAIL, tag);
    }
    if (state.top == &outside)
        open->frames.count = open->segments.count = 0;
    else
        open->frames.count = state.top + 1 - open->frames.items;
    batch_end(&input->tracker->encoder, &state.batch);
    return state.next;
}

const struct record *take_plain_calls(struct tracker *tracker, const struct probes *probes,
                                      const struct timebase *timebase, const struct record *next,
                                      const struct record *end, uint64_t until_ns)
{
    const struct loop_input input = {
        tracker, probes->meanings.items, clock_until(timebase, until_ns),
        map_is_empty(&tracker->image->parked) && map_is_empty(&tracker->image->declared)};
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
