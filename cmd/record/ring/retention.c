#include "cmd/record/ring/retention.h"

#include <inttypes.h>

#include "cmd/base/message.h"
#include "cmd/record/ring/removal.h"
#include "utils/base/units.h"

/* A threshold that most calls pass must not keep the recorder and the disk busy. */
enum { REST_PER_WORK = 50 };
#define REST_IN_ADVANCE_NS (100 * NS_PER_S)

enum { ALWAYS_SAID = 16 };

/* A signal or a command comes from a person, who wants that moment. */
static uint64_t worth_of(const struct snapshot *snapshot)
{
    return snapshot->is_by_user ? UINT64_MAX : snapshot->call_ns;
}

static size_t slowest_kept(const struct retention *retention)
{
    size_t slowest = 0;

    for (size_t i = 1; i < retention->kept.count; i++)
        if (retention->kept.items[i].call_ns > retention->kept.items[slowest].call_ns)
            slowest = i;
    return slowest;
}

/* Which of the first `count` makes room for `latest`; `count` if none. Of equals, the later. */
static size_t least_wanted(const struct retention *retention, size_t count,
                           const struct snapshot *latest)
{
    const struct snapshot *kept = retention->kept.items;
    size_t slowest = slowest_kept(retention), least = count;

    for (size_t i = 0; i < count; i++)
        if ((i != slowest || kept[i].call_ns <= latest->call_ns) &&
            (least == count || worth_of(&kept[i]) <= worth_of(&kept[least])))
            least = i;
    return least;
}

bool retention_wants(const struct retention *retention, const struct snapshot *request)
{
    const struct snapshot *kept = retention->kept.items;
    uint64_t slowest_ns;
    size_t least;

    if (!retention_is_full(retention))
        return true;
    slowest_ns = kept[slowest_kept(retention)].call_ns;
    /* By a margin, so that calls which get ever slower add few. */
    if (retention->is_stream)
        return request->call_ns > slowest_ns + slowest_ns / 10;
    least = least_wanted(retention, retention->kept.count, request);
    if (least == retention->kept.count)
        return false;
    /* Of those that are there for being slow, and not for being the latest. */
    least = least_wanted(retention, retention->kept.count - 1, request);
    return worth_of(request) > MIN(worth_of(&kept[least]), slowest_ns) ||
           retention->rests_until_ns <= request->ns + REST_IN_ADVANCE_NS;
}

/* "at 1.500 s, after a call of 30.1 ms" */
static char *moment_text(const struct retention *retention, const struct snapshot *snapshot)
{
    return format_text(
        "at %s%s%s",
        duration_text(snapshot->ns - MIN(retention->writer->start_ns, snapshot->ns)).text,
        snapshot->call_ns ? ", after a call of " : "",
        snapshot->call_ns ? brief_duration_text(snapshot->call_ns).text : "");
}

static char *dropped_text(const struct retention *retention)
{
    const struct snapshot *worst = &retention->worst_dropped;
    AUTO_FREE char *moment = moment_text(retention, worst);

    return format_text("%s snapshot%s dropped to stay within --snapshots %" PRIu64
                       "; %s was %s (%s)",
                       count_text(retention->dropped).text,
                       retention->dropped == 1 ? " was" : "s were", retention->most,
                       retention->dropped == 1 ? "it"
                       : worst->call_ns        ? "the worst"
                                               : "the last",
                       moment, worst->cause);
}

static void write_dropped(const struct retention *retention)
{
    AUTO_FREE char *text = dropped_text(retention);

    trace_writer_add(retention->writer, ENTRY_FACT,
                     &(struct fact_entry){DROPPED_TOPIC, "", text, retention->dropped});
}

/* Returns whether it has said so, which it does ever more rarely. */
static bool drop(struct retention *retention, struct snapshot snapshot)
{
    AUTO_FREE char *moment = moment_text(retention, &snapshot);
    bool is_said =
        ++retention->dropped <= ALWAYS_SAID || __builtin_popcountll(retention->dropped) == 1;

    if (is_said)
        warn("dropped the snapshot %s (%s), as --snapshots %" PRIu64
             " keeps the worst%s; %s so far",
             moment, snapshot.cause, retention->most,
             retention->is_stream || retention->most == 1 ? "" : " and the latest",
             count_text(retention->dropped).text);
    if (snapshot.call_ns >= retention->worst_dropped.call_ns) {
        free(retention->worst_dropped.cause);
        retention->worst_dropped = snapshot;
    } else {
        free(snapshot.cause);
    }
    return is_said;
}

void retention_refuse(struct retention *retention, struct snapshot request)
{
    if (!drop(retention, request))
        return;
    write_dropped(retention);
    trace_writer_flush(retention->writer);
}

/* A call that was open at the snapshot has turned out slow since, or still may. */
static uint64_t needed_from_ns(const struct retention *retention, size_t index)
{
    const struct snapshot *snapshot = &retention->kept.items[index];
    const struct snapshot *latest = array_last(&retention->kept);
    uint64_t ns = latest->open_from_ns;

    for (const struct snapshot *later = snapshot + 1; later <= latest; later++)
        ns = MIN(ns, later->call_start_ns);
    /* The runtime starts to time a call a little after its entry. */
    return ns <= snapshot->ns ? MIN(ns, snapshot->open_from_ns) : ns;
}

static void remove_on_disk(void *removal)
{
    remove_snapshot(removal);
}

static void replace_least_wanted(struct retention *retention)
{
    struct snapshot *kept = retention->kept.items, *latest = array_last(&retention->kept);
    size_t least = least_wanted(retention, retention->kept.count - 1, latest);
    bool is_first = retention->taken == retention->kept.count;
    struct snapshot_removal removal = {.writer = retention->writer,
                                       .first_block =
                                           least ? kept[least - 1].end_block : 1U + !is_first,
                                       .end_block = kept[least].end_block,
                                       .needed_from_ns = needed_from_ns(retention, least),
                                       .most_needed_bytes = retention->ring_size,
                                       .is_first = is_first};
    uint64_t start_ns = MAX(retention->rests_until_ns, latest->ns);

    array_for_each(rule, &retention->rules->functions)
        array_add(&removal.is_counted, !is_kernel_side(rule->kind));
    disk_work_do(retention->disk, remove_on_disk, &removal);
    array_free(&removal.is_counted);
    if (!removal.is_done) {
        warn("%s; so from now on only a call that is the slowest so far gets a snapshot",
             removal.error.text);
        retention->is_stream = true;
        return;
    }
    retention->rests_until_ns = start_ns + REST_PER_WORK * (clock_ns(CLOCK_MONOTONIC) - latest->ns);
    drop(retention, kept[least]);
    for (size_t i = 0; i < retention->kept.count; i++)
        kept[i].end_block += is_first - (i > least ? removal.removed : 0);
    memmove(&kept[least], &kept[least + 1], (--retention->kept.count - least) * sizeof *kept);
}

void retention_add(struct retention *retention, struct snapshot snapshot)
{
    struct trace_writer *writer = retention->writer;
    AUTO_FREE char *moment = moment_text(retention, &snapshot);
    AUTO_FREE char *name = format_text("%" PRIu64 " %s", ++retention->taken, moment);

    trace_writer_add(writer, ENTRY_FACT,
                     &(struct fact_entry){"snapshot", name, snapshot.cause, snapshot.ns});
    /* So the file reads as whole while the program goes on. The next one replaces it. */
    trace_writer_add(writer, ENTRY_RUN_END, &(struct run_end){.end_ns = snapshot.ns});
    trace_writer_flush(writer);
    disk_work_do(retention->disk, NULL, NULL);
    snapshot.end_block = writer->blocks;
    array_add(&retention->kept, snapshot);
    if (retention->kept.count > retention->most && !snapshot.is_last && !retention->is_stream &&
        !writer->failure)
        replace_least_wanted(retention);
    if (retention->dropped)
        write_dropped(retention);
    trace_writer_flush(writer);
    disk_work_do(retention->disk, NULL, NULL);
}

void retention_summarise(const struct retention *retention)
{
    AUTO_FREE char *text = retention->dropped > 1 ? dropped_text(retention) : NULL;

    if (text)
        warn("%s", text);
}

void retention_deinit(struct retention *retention)
{
    array_for_each(snapshot, &retention->kept)
        free(snapshot->cause);
    array_free(&retention->kept);
    free(retention->worst_dropped.cause);
}
