#include "cmd/record/ring/snapshots.h"

#include <inttypes.h>

#include "libmcount/abi/ring.h"
#include "utils/base/units.h"

enum { MOST_READINGS = 4096, SNAPSHOT_AT_END = UINT8_MAX };

/* The older the readings are, the fewer are kept. */
static void read_clocks(struct snapshots *snapshots)
{
    struct timebase *timebase = snapshots->timebase;
    struct clock_reading *readings = snapshots->readings.items;

    timebase_advance(timebase);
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

static char *cause_text(struct snapshots *snapshots, uint32_t cause)
{
    uint32_t kind = (uint8_t)cause, detail = cause >> RECORD_DETAIL_SHIFT;
    struct probe_meaning probe = {0};
    const struct function_rule *rule;

    if (kind == SNAPSHOT_AT_END)
        return copy_text("the end of the recording");
    if (kind == SNAPSHOT_COMMAND)
        return copy_text("ftr control");
    if (kind == SNAPSHOT_SIGNAL)
        return sigabbrev_np(detail) ? format_text("SIG%s", sigabbrev_np(detail))
                                    : format_text("signal %" PRIu32, detail);
    if (kind == SNAPSHOT_TRIGGER || kind == SNAPSHOT_SLOW_CALL)
        probe = probes_resolve(snapshots->probes, detail);
    rule = probe.known ? &snapshots->rules->functions.items[probe.function] : NULL;
    if (!rule || !rule->name)
        return copy_text("the program asked for it");
    if (kind == SNAPSHOT_TRIGGER)
        return format_text("%s was called", rule->name);
    return format_text("%s took over %s", rule->name, brief_duration_text(rule->over_ns).text);
}

/* `call` is as in the pool's `slow_call`. The cause's text and the call's start are left out. */
static struct snapshot describe(const struct timebase *timebase, uint32_t cause, uint64_t call,
                                uint64_t ns)
{
    return (struct snapshot){
        .ns = ns,
        .is_last = cause == SNAPSHOT_AT_END,
        .is_by_user = (uint8_t)cause == SNAPSHOT_SIGNAL || cause == SNAPSHOT_COMMAND,
        .call_ns = timebase_duration_ns(timebase, call / MAX_PROBES * SLOW_CALL_UNIT_TICKS)};
}

/* Of requests that share a snapshot, the slowest call is named. */
static struct snapshot take_request(struct snapshots *snapshots, uint32_t cause, uint64_t ns)
{
    const struct timebase *timebase = snapshots->timebase;
    uint64_t call = shared_swap(&snapshots->pool->slow_call, 0);
    uint64_t end_ticks = shared_load(&snapshots->pool->slow_call_end_ticks);
    uint64_t end_ns =
        timebase->to.ns +
        timebase_duration_ns(timebase, end_ticks - MIN(timebase->to.ticks, end_ticks)) -
        timebase_duration_ns(timebase, timebase->to.ticks - MIN(timebase->to.ticks, end_ticks));
    struct snapshot snapshot = describe(timebase, cause, call, ns);

    snapshot.call_start_ns = call ? end_ns - MIN(snapshot.call_ns, end_ns) : UINT64_MAX;
    if (call && !snapshot.is_by_user && !snapshot.is_last)
        cause = record_tag(SNAPSHOT_SLOW_CALL, call % MAX_PROBES);
    snapshot.cause = cause_text(snapshots, cause);
    return snapshot;
}

/* The cause of the snapshot to take now, or 0. A request that is not worth one is dropped. */
static uint32_t due_cause(struct snapshots *snapshots, bool is_end)
{
    uint32_t cause = shared_load(&snapshots->pool->snapshot_asked);
    uint64_t call = shared_load(&snapshots->pool->slow_call);
    struct snapshot request;

    if (is_end || !cause)
        return is_end && (!cause || retention_is_full(snapshots->retention)) ? SNAPSHOT_AT_END
                                                                             : cause;
    request = describe(snapshots->timebase, cause, call, clock_ns(CLOCK_MONOTONIC));
    if (retention_wants(snapshots->retention, &request))
        return cause;
    shared_swap(&snapshots->pool->snapshot_asked, 0);
    /* A slower call has ended just now, and may have found the request still standing. */
    if (!shared_replace(&snapshots->pool->slow_call, call, 0)) {
        pool_ask_for_snapshot(snapshots->pool, cause);
        wake_recorder(snapshots->pool);
        return 0;
    }
    request.cause =
        cause_text(snapshots, call ? record_tag(SNAPSHOT_SLOW_CALL, call % MAX_PROBES) : cause);
    retention_refuse(snapshots->retention, request);
    return 0;
}

static uint64_t earliest_timed_call_ns(const struct snapshots *snapshots)
{
    uint64_t ns = UINT64_MAX;

    array_for_each(stream, &snapshots->streams->all)
        array_for_each(call, &(*stream)->tracker.encoder.stack.calls)
            if (snapshots->rules->functions.items[call->function].effects & EFFECT_SNAPSHOT_OVER)
                ns = MIN(ns, call->start_ns);
    return ns;
}

/* After a scan. */
static void trim_kernel_events(struct snapshots *snapshots, struct drain *drain)
{
    kernel_recorder_trim(drain->kernel, ring_source_start_ns(snapshots->rings),
                         snapshots->ring_size, snapshots->streams->alive_at_check);
}

static void drain_until(struct snapshots *snapshots, struct clock_reading *from,
                        struct clock_reading to)
{
    if (to.ns <= from->ns)
        return;
    timebase_set(snapshots->timebase, *from, to);
    streams_drain(snapshots->streams);
    *from = to;
}

static void drain_copies(struct snapshots *snapshots, struct drain *drain)
{
    struct clock_reading from = snapshots->readings.items[0];
    size_t cut = 0;

    array_for_each(reading, &snapshots->readings) {
        for (; cut < snapshots->cuts.count && snapshots->cuts.items[cut].ns <= reading->ns; cut++) {
            drain_until(snapshots, &from, snapshots->cuts.items[cut]);
            streams_cut(snapshots->streams, from.ns);
        }
        drain_until(snapshots, &from, *reading);
        pool_source_answer(drain->chunks);
    }
    snapshots->readings.count = snapshots->cuts.count = 0;
}

static void take_snapshot(struct snapshots *snapshots, struct drain *drain, uint32_t cause,
                          uint64_t ns)
{
    struct snapshot snapshot;

    /* A request from here on may be for later records, so it gets a snapshot of its own. */
    shared_swap(&snapshots->pool->snapshot_asked, SNAPSHOT_COPYING);
    snapshot = take_request(snapshots, cause, ns);
    shared_swap(&snapshots->pool->ring_is_copied, 1);
    ring_source_scan(snapshots->rings);
    trim_kernel_events(snapshots, drain);
    ring_source_copy(snapshots->rings);
    shared_store(&snapshots->pool->ring_is_copied, 0);
    /* Threads that would have written over what was wanted can go on while the copies are read. */
    shared_replace(&snapshots->pool->snapshot_asked, SNAPSHOT_COPYING, 0);
    drain_wake_threads(drain);
    /* Only now, so that the reading is later than the last record in the copies. */
    read_clocks(snapshots);
    drain_collect(drain);
    drain_copies(snapshots, drain);
    ring_source_end_window(snapshots->rings, ns);
    streams_remove_dead(snapshots->streams);
    kernel_recorder_end_window(drain->kernel);
    while (kernel_recorder_release(drain->kernel))
        pool_source_answer(drain->chunks);
    drain_flush(drain);
    snapshot.open_from_ns = earliest_timed_call_ns(snapshots);
    retention_add(snapshots->retention, snapshot);
}

void snapshots_take_round(void *context, struct drain *drain, struct drain_round round)
{
    struct snapshots *snapshots = context;
    bool takes_sample = mute_sampler_prepare(snapshots->sampler);
    uint32_t cause;

    /* By the last round the program has been let go. */
    drain->writer->holds_output = !round.is_last;
    cause = due_cause(snapshots, round.is_last);
    /* A snapshot must know which of its threads are dead, even those that are new. */
    if (cause)
        ring_source_scan(snapshots->rings);
    drain_check(drain, round, cause);
    if (cause) {
        take_snapshot(snapshots, drain, cause, round.start_ns);
        return;
    }
    read_clocks(snapshots);
    ring_source_state_limits(snapshots->rings);
    ring_source_scan(snapshots->rings);
    drain_collect(drain);
    streams_drain(snapshots->streams);
    if (takes_sample)
        mute_sampler_take(snapshots->sampler);
    trim_kernel_events(snapshots, drain);
    ring_source_trim(snapshots->rings, round.is_starved);
    streams_remove_dead(snapshots->streams);
    disk_work_do(snapshots->disk, NULL, NULL);
}

void snapshots_cut(struct snapshots *snapshots)
{
    array_add(&snapshots->cuts, snapshots->timebase->to);
}

void snapshots_deinit(struct snapshots *snapshots)
{
    array_free(&snapshots->cuts);
    array_free(&snapshots->readings);
}
