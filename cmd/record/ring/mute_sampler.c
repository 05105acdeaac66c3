#include "cmd/record/ring/mute_sampler.h"

#include "libmcount/abi/ring.h"
#include "utils/base/units.h"

/*
 * What cannot be muted, such as a function that a trigger names, must not keep the recorder busy.
 * The rest is about 200 times the work. It is not measured, as a sample may have to load symbols.
 */
enum { REST_PER_RECORD_NS = 1000 };
#define REST_IN_ADVANCE_NS (10 * NS_PER_S)

static uint64_t innermost_slot(const struct mute_sampler *sampler)
{
    return sampler->slots.count ? *array_last(&sampler->slots) : UINT64_MAX;
}

static void end_call(struct mute_sampler *sampler, bool has_returned)
{
    uint64_t total_ns;
    const struct open_call *call = call_stack_pop(&sampler->stack, &total_ns);

    sampler->slots.count--;
    if (has_returned)
        muting_watch(sampler->muting, &sampler->stack, call, CALL_RETURNED, total_ns);
}

/* Only calls that return are judged, so a wrong guess about any other just makes a smaller sample.
 */
static void follow_call(struct mute_sampler *sampler, const struct record *record, bool is_fresh)
{
    struct probe_meaning probe =
        probes_resolve(sampler->probes, record->tag >> RECORD_DETAIL_SHIFT);
    uint64_t slot = record_value(record);
    uint32_t kind = (uint8_t)record->tag;

    if (!probe.known)
        return;
    while (innermost_slot(sampler) < lowest_alive_after(kind, slot))
        end_call(sampler, is_fresh && kind == RECORD_EXIT && innermost_slot(sampler) == slot);
    if (record_enters(kind)) {
        call_stack_push(&sampler->stack, probe.function, CALL_ENTERED);
        slot = slot_inside(innermost_slot(sampler), slot, UINT64_MAX);
        array_add(&sampler->slots, slot);
    } else if (kind == RECORD_EXIT_PAIRED && sampler->slots.count &&
               array_last(&sampler->stack.calls)->function == probe.function) {
        end_call(sampler, is_fresh);
    }
}

static void take_chunk(void *context, const struct chunk *chunk, uint32_t filled)
{
    struct mute_sampler *sampler = context;
    struct call_stack *stack = &sampler->stack;
    const struct record *end = chunk_end(chunk, chunk->used);
    /* What comes before has been compacted, and so has only the long calls. */
    const struct record *fresh = chunk_end(chunk, chunk->fresh);
    const double ns_per_tick = (double)timebase_duration_ns(sampler->timebase, 1 << 30) / (1 << 30);
    /* The time of the first fresh record, which leaves room for those before it. */
    const int64_t start_ns = INT64_C(1) << 60;

    if (fresh == end)
        return;
    stack->calls.count = sampler->slots.count = stack->now_ns = 0;
    sampler->rests_until_ns += REST_PER_RECORD_NS * (end - chunk->records);
    sampler->muting->unseen_per_call = filled - 1;
    for (const struct record *next = chunk->records; next < end; next += record_length(next)) {
        uint32_t kind = (uint8_t)next->tag;
        int64_t ns = start_ns + (int64_t)(record_ticks_since(next, record_ticks_since(fresh, 0)) *
                                          ns_per_tick);

        stack->now_ns = MAX(stack->now_ns, (uint64_t)ns);
        if (record_is_call(kind))
            follow_call(sampler, next, next >= fresh);
        else if (record_forgets_calls(kind))
            stack->calls.count = sampler->slots.count = 0;
        else if (kind == RECORD_STALL)
            stack->stalled_ns += record_value(next) * ns_per_tick;
    }
    muting_settle(sampler->muting, end - fresh,
                  stack->now_ns - MIN((uint64_t)start_ns, stack->now_ns));
}

bool mute_sampler_prepare(struct mute_sampler *sampler)
{
    bool is_due = muting_is_automatic(sampler->muting) &&
                  sampler->rests_until_ns <= sampler->timebase->to.ns + REST_IN_ADVANCE_NS;

    /* A full barrier: a chunk that the scan misses wakes the recorder. */
    shared_swap(&sampler->pool->ring_is_watched, is_due);
    return is_due;
}

void mute_sampler_take(struct mute_sampler *sampler)
{
    uint64_t muted = sampler->muting->count;

    sampler->rests_until_ns = MAX(sampler->rests_until_ns, sampler->timebase->to.ns);
    ring_source_sample(sampler->rings, take_chunk, sampler);
    if (sampler->muting->count != muted)
        sampler->rests_until_ns = 0;
}

void mute_sampler_deinit(struct mute_sampler *sampler)
{
    array_free(&sampler->stack.calls);
    array_free(&sampler->slots);
}
