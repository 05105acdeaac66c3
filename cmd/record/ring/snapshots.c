#include "cmd/record/ring/snapshots.h"

#include <inttypes.h>

#include "cmd/record/transport/session.h"
#include "libmcount/abi/ring.h"
#include "utils/base/units.h"

enum { MOST_READINGS = 4096 };

/* The older they are, the fewer are kept. */
void snapshots_note_time(struct snapshots *snapshots, const struct timebase *timebase)
{
    struct clock_reading *readings = snapshots->readings.items;

    if (!snapshots->readings.count)
        array_add(&snapshots->readings, timebase->from);
    if (snapshots->readings.count == MOST_READINGS) {
        size_t kept = 0;

        for (size_t i = 0; i < MOST_READINGS; i++)
            if ((i % 2 == 0 || i >= MOST_READINGS / 2) &&
                (i + 2 >= MOST_READINGS ||
                 timebase->to.ns - readings[i + 2].ns < 3 * RING_CHECKPOINT_NS))
                readings[kept++] = readings[i];
        snapshots->readings.count = kept;
    }
    array_add(&snapshots->readings, timebase->to);
}

void snapshots_replay(struct snapshots *snapshots, void (*drain)(void *argument), void *argument)
{
    struct timebase *timebase = &snapshots->rings.context->timebase;

    for (size_t i = 1; i < snapshots->readings.count; i++) {
        timebase_set(timebase, snapshots->readings.items[i - 1], snapshots->readings.items[i]);
        drain(argument);
    }
    snapshots->readings.count = 0;
}

static char *cause_text(struct stream_context *context, uint32_t cause)
{
    uint32_t kind = (uint8_t)cause, detail = cause >> RECORD_DETAIL_SHIFT;
    struct probe_meaning probe = {0};
    const struct function_rule *rule;

    if (kind == SNAPSHOT_AT_END)
        return copy_text("the end of the recording");
    if (kind == SNAPSHOT_SIGNAL)
        return sigabbrev_np(detail) ? format_text("SIG%s", sigabbrev_np(detail))
                                    : format_text("signal %" PRIu32, detail);
    if (kind == SNAPSHOT_TRIGGER || kind == SNAPSHOT_SLOW_CALL)
        probe = probes_resolve(&context->probes, detail);
    rule = probe.known ? &context->plans.rules->functions.items[probe.function] : NULL;
    if (!rule || !rule->name)
        return copy_text("the program asked for it");
    if (kind == SNAPSHOT_TRIGGER)
        return format_text("%s was called", rule->name);
    return format_text("%s took over %s", rule->name, brief_duration_text(rule->over_ns).text);
}

static uint64_t slow_call_ns(const struct stream_context *context, uint64_t call)
{
    return timebase_duration_ns(&context->timebase, call / MAX_PROBES * SLOW_CALL_UNIT_TICKS);
}

/* Of requests that share a snapshot, the slowest call is named. */
static struct snapshot take_request(struct stream_context *context, uint32_t cause, uint64_t ns)
{
    const struct timebase *timebase = &context->timebase;
    uint64_t call = shared_swap(&context->pool->slow_call, 0);
    uint64_t end_ticks = shared_load(&context->pool->slow_call_end_ticks);
    uint64_t end_ns =
        timebase->to.ns +
        timebase_duration_ns(timebase, end_ticks - MIN(timebase->to.ticks, end_ticks)) -
        timebase_duration_ns(timebase, timebase->to.ticks - MIN(timebase->to.ticks, end_ticks));
    struct snapshot snapshot = {.ns = ns,
                                .is_last = cause == SNAPSHOT_AT_END,
                                .is_by_signal = (uint8_t)cause == SNAPSHOT_SIGNAL,
                                .call_ns = slow_call_ns(context, call)};

    snapshot.call_start_ns = call ? end_ns - MIN(snapshot.call_ns, end_ns) : UINT64_MAX;
    if (call && !snapshot.is_by_signal && !snapshot.is_last)
        cause = record_tag(SNAPSHOT_SLOW_CALL, call % MAX_PROBES);
    snapshot.cause = cause_text(context, cause);
    return snapshot;
}

uint32_t snapshots_due(struct snapshots *snapshots, bool is_end)
{
    struct stream_context *context = snapshots->rings.context;
    uint32_t cause = shared_load(&context->pool->snapshot_asked);
    uint64_t call = shared_load(&context->pool->slow_call), now_ns;
    struct snapshot request;

    if (is_end || !cause)
        return is_end && (!cause || retention_is_full(&snapshots->retention)) ? SNAPSHOT_AT_END
                                                                              : cause;
    now_ns = clock_ns(CLOCK_MONOTONIC);
    request = (struct snapshot){.ns = now_ns,
                                .is_by_signal = (uint8_t)cause == SNAPSHOT_SIGNAL,
                                .call_ns = slow_call_ns(context, call)};
    if (retention_wants(&snapshots->retention, &request))
        return cause;
    shared_swap(&context->pool->snapshot_asked, 0);
    /* A slower call has ended just now, and may have found the request still standing. */
    if (!shared_replace(&context->pool->slow_call, call, 0)) {
        pool_ask_for_snapshot(context->pool, cause);
        ring_doorbell(context->pool);
        return 0;
    }
    request.cause =
        cause_text(context, call ? record_tag(SNAPSHOT_SLOW_CALL, call % MAX_PROBES) : cause);
    retention_refuse(&snapshots->retention, request);
    return 0;
}

struct snapshot snapshots_begin(struct snapshots *snapshots, uint32_t cause, uint64_t ns)
{
    shared_swap(&snapshots->rings.context->pool->snapshot_asked, SNAPSHOT_COPYING);
    return take_request(snapshots->rings.context, cause, ns);
}

static uint64_t earliest_timed_call_ns(const struct stream_context *context)
{
    uint64_t ns = UINT64_MAX;

    array_for_each(stream, &context->streams)
        array_for_each(call, &(*stream)->tracker.encoder.stack.calls)
            if (context->plans.rules->functions.items[call->function].effects &
                EFFECT_SNAPSHOT_OVER)
                ns = MIN(ns, call->start_ns);
    return ns;
}

void snapshots_finish(struct snapshots *snapshots, struct snapshot snapshot)
{
    snapshot.open_from_ns = earliest_timed_call_ns(snapshots->rings.context);
    retention_add(&snapshots->retention, snapshot);
}

void snapshots_deinit(struct snapshots *snapshots)
{
    rings_deinit(&snapshots->rings);
    retention_deinit(&snapshots->retention);
    array_free(&snapshots->readings);
}
