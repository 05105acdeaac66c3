#include "cmd/record/drain/drain.h"

#include <limits.h>

#include "utils/base/cpus.h"
#include "utils/base/units.h"

/* While chunks keep coming the recorder polls, which spares the program a wake-up for each. */
#define POLL_NS (500 * NS_PER_US)
#define KEEP_POLLING_NS (10 * NS_PER_MS)
#define BETWEEN_MOVES_NS (20 * NS_PER_MS)
/* With LIFE_CHECK_NS, the longest sleep, this bounds what a killed recorder loses. */
#define FLUSH_NS (400 * NS_PER_MS)
/* At each flush, for a recorder that is never idle. The pool holds more of the fastest program. */
#define FINDING_LINES_NS (2 * NS_PER_MS)

void drain_check(struct drain *drain, struct drain_round round, bool is_urgent)
{
    streams_check(drain->streams, round.start_ns, is_urgent || round.is_starved || round.is_last);
    losses_check(drain->losses, drain->switches->is_released);
}

void drain_collect(struct drain *drain)
{
    pool_source_scan(drain->chunks);
    kernel_recorder_round(drain->kernel, drain->timebase->to.ns);
}

static bool is_any_process_on(const struct streams *streams)
{
    array_for_each(stream, &streams->all)
        if ((*stream)->tracker.announced && !(*stream)->tracker.image->is_off)
            return true;
    return false;
}

void drain_take_records(void *context, struct drain *drain, struct drain_round round)
{
    (void)context;
    drain_check(drain, round, false);
    timebase_advance(drain->timebase);
    drain_collect(drain);
    streams_drain(drain->streams);
    streams_remove_dead(drain->streams);
    if (drain->switches->end_ns && is_any_process_on(drain->streams))
        switches_count_as_on(drain->switches, drain->timebase->from.ns, drain->timebase->to.ns);
}

/* Only as many as there is room for. The others would find none, and take the recorder's CPU. */
void drain_wake_threads(struct drain *drain)
{
    if (shared_load(&drain->pool->waiting))
        drain->wakings += futex_wake(&drain->pool->rounds,
                                     drain->switches->is_released ? INT_MAX : (int)drain->backlog);
}

/* Stops when the program wants something. Returns what is left of the time. */
static uint64_t find_lines(struct drain *drain, uint32_t doorbell, uint64_t most_ns)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), spent_ns = 0;
    const struct step_finder *steps = drain->chunks->steps;

    /* One line can take long, and a program that is meeting new stacks would soon wait for it. */
    if (steps && start_ns - steps->asked_ns < NS_PER_S)
        return most_ns;
    while (spent_ns < most_ns && shared_load(&drain->pool->doorbell) == doorbell &&
           site_writer_find_lines(&drain->streams->probes->sites))
        spent_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    return most_ns - MIN(spent_ns, most_ns);
}

void drain_flush(struct drain *drain)
{
    losses_flush(drain->losses);
    kernel_recorder_flush(drain->kernel, false);
    array_for_each(stream, &drain->streams->all) {
        encoder_flush(&(*stream)->tracker.encoder);
        resource_stream_flush(&(*stream)->resources);
        count_row_flush(drain->streams, *stream);
    }
    find_lines(drain, shared_load(&drain->pool->doorbell), FINDING_LINES_NS);
    trace_writer_flush(drain->writer);
}

/* The release overwrites a word that may show damage, so that is checked once more first. */
static void release_program(struct drain *drain)
{
    losses_check(drain->losses, drain->switches->is_released);
    switches_release(drain->switches);
}

static void end_excerpt(struct drain *drain)
{
    uint64_t end_ns = drain->timebase->to.ns;

    /* A thread may sleep, or run where there are no hooks, for a whole excerpt. */
    array_for_each(stream, &drain->streams->all)
        if (drain->feed->options.measures_time)
            stream_last_until(*stream, end_ns);
    drain->flushed_ns = end_ns;
    drain_flush(drain);
    feed_advance(drain->feed, end_ns);
}

void drain_round(struct drain *drain, bool is_last)
{
    struct trace_writer *writer = drain->writer;
    struct drain_round round = {clock_ns(CLOCK_MONOTONIC), is_last,
                                shared_swap(&drain->pool->starved, 0)};

    note_clock_step(&drain->wall_clock, writer);
    drain->take_round(drain->context, drain, round);
    shared_add(&drain->pool->rounds, 1);
    drain_wake_threads(drain);
    if (!is_last && !writer->is_full && !writer->failure &&
        feed_is_due(drain->feed, drain->timebase->to.ns, &drain->stopping)) {
        end_excerpt(drain);
    } else if (round.start_ns - drain->flushed_ns >= FLUSH_NS ||
               series_is_due(drain->series, writer)) {
        drain->flushed_ns = round.start_ns;
        drain_flush(drain);
        if (series_is_due(drain->series, writer) && !is_last && !writer->is_full &&
            !writer->failure)
            series_advance(drain->series, writer, drain->timebase->to.ns);
    }
    if (writer->failure)
        release_program(drain);
}

void drain_finish(struct drain *drain)
{
    release_program(drain);
    drain_round(drain, true);
    kernel_recorder_flush(drain->kernel, true);
    streams_finish(drain->streams);
    if (drain->after_records)
        drain->after_records(drain->after_context);
    site_writer_finish(&drain->streams->probes->sites);
    drain_flush(drain);
}

static const char *limit_reached(const struct drain *drain)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (drain->writer->is_full)
        return "it has reached --max-size";
    if (drain->feed->lacks_viewer)
        return "nobody is watching";
    if (now_ns >= switches_deadline_ns(drain->switches, now_ns))
        return "its --duration is over";
    return switches_finish_is_asked(drain->switches) ? "it was told to finish" : NULL;
}

/*
 * A thread that polls wakes where it slept, unless the scheduler finds an idle CPU. So the recorder
 * can stay on the program's CPU for a whole run, and add all of its work to the program's time.
 */
static void avoid_busy_cpu(struct drain *drain, uint64_t now_ns)
{
    if (now_ns - drain->moved_ns < BETWEEN_MOVES_NS ||
        shared_swap(&drain->pool->busy_cpu, 0) != sched_getcpu() + 1U)
        return;
    drain->moved_ns = now_ns;
    move_off_this_cpu(pthread_self());
}

const char *drain_run(struct drain *drain)
{
    struct pool *pool = drain->pool;
    const char *limit = NULL;
    uint64_t busy_ns = 0;

    for (;;) {
        /* Read before the round, so that a wake-up during the round cuts the sleep short. */
        uint32_t doorbell = shared_load(&pool->doorbell);
        uint64_t work = drain->chunks->freed + drain->wakings, start_ns, spent_ns, deadline_ns,
                 sleep_ns;
        bool idle;

        if (drain->between_rounds)
            drain->between_rounds(drain->between_context);
        if (shared_load(&drain->stopping) || (limit = limit_reached(drain)))
            break;
        switches_pass_on(drain->switches);
        drain_round(drain, false);
        start_ns = drain->timebase->to.ns;
        if (drain->chunks->freed + drain->wakings != work)
            busy_ns = start_ns;
        avoid_busy_cpu(drain, start_ns);
        idle = start_ns - busy_ns > KEEP_POLLING_NS;
        shared_swap(&pool->recorder_asleep, idle);
        spent_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        deadline_ns = MIN(switches_deadline_ns(drain->switches, start_ns + spent_ns),
                          feed_deadline_ns(drain->feed));
        if (!idle && spent_ns >= POLL_NS)
            continue;
        sleep_ns = MIN(idle ? kernel_recorder_longest_sleep_ns(drain->kernel, LIFE_CHECK_NS)
                            : POLL_NS - spent_ns,
                       deadline_ns - MIN(start_ns + spent_ns, deadline_ns));
        futex_wait(&pool->doorbell, doorbell, find_lines(drain, doorbell, sleep_ns));
    }
    if (limit)
        switches_finish(drain->switches);
    drain_finish(drain);
    return drain->writer->is_full ? limit_reached(drain) : limit;
}

void drain_stop(struct drain *drain)
{
    shared_store(&drain->stopping, 1);
    wake_recorder(drain->pool);
}
