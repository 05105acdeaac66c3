#include "cmd/record/snapshots.h"

#include <inttypes.h>

#include "utils/base/units.h"

enum { MOST_READINGS = 4096 };

uint32_t snapshots_due(struct snapshots *snapshots, bool is_end)
{
    uint32_t *asked = &snapshots->rings.context->pool->snapshot_asked, cause = shared_load(asked);

    if (cause && snapshots->taken >= snapshots->most) {
        snapshots->has_refused = true;
        shared_store(asked, cause = 0);
    }
    return cause ? cause : is_end ? SNAPSHOT_AT_END : 0;
}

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

void snapshots_describe(struct snapshots *snapshots, uint32_t cause, uint64_t ns)
{
    struct stream_context *context = snapshots->rings.context;
    struct trace_writer *writer = context->probes.writer;
    AUTO_FREE char *text = cause_text(context, cause);
    AUTO_FREE char *name = format_text("%" PRIu64 " at %s", ++snapshots->taken,
                                       duration_text(ns - MIN(writer->start_ns, ns)).text);

    trace_writer_add(writer, ENTRY_FACT, &(struct fact_entry){"snapshot", name, text, ns});
    /* So the file reads as whole while the program goes on. The next one replaces it. */
    trace_writer_add(writer, ENTRY_RUN_END, &(struct run_end){.end_ns = ns});
}

void snapshots_deinit(struct snapshots *snapshots)
{
    rings_deinit(&snapshots->rings);
    array_free(&snapshots->readings);
}
