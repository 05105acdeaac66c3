/* Merges the streams by time, and hands each step to the thread that took it. */
#include <inttypes.h>

#include "utils/base/heap.h"
#include "utils/import/pt/nesting.h"
#include "utils/import/pt/outputs.h"

enum { MOST_HELD_EVENTS = 1 << 21, MOST_GAP_WARNINGS = 10, MOST_GAP_FACTS = 1000 };

struct lane;

struct track {
    struct nesting nesting;
    struct thread_entry entry;
    struct owner owner;
    const struct lane *last_lane;
    bool is_running;
    struct track *sibling; /* in a raw capture, another thread of its address space */
};

/* A stream, and the thread that it is following. */
struct lane {
    struct pt_flow flow;
    struct track *track;
};

struct pt_conversion {
    struct capture *capture;
    ARRAY(struct track *) tracks;
    struct map latest_tracks;
    size_t held_events;
    uint64_t gaps;
};

static struct track *add_track(struct pt_conversion *conversion, const struct lane *lane)
{
    struct capture *capture = conversion->capture;
    const struct owner *owner = &lane->flow.owner;
    struct track *track = allocate(1, sizeof *track);
    struct thread_entry *entry = &track->entry;

    track->owner = *owner;
    if (capture->is_raw) {
        entry->tid = conversion->tracks.count + 1;
        entry->pid = owner->space->pid ?: capture->space_count + 1;
        if (owner->space->pid)
            entry->name = capture_keep(capture, format_text("cr3=0x%" PRIx64, lane->flow.cr3));
    } else {
        entry->tid = owner->tid;
        entry->pid = owner->pid;
        entry->parent_pid = owner->space->parent_pid;
        entry->name = owner->tid ? "" : "idle";
        track->nesting.task = task_of(&capture->tasks, owner->tid);
    }
    entry->id = trace_writer_add_thread(&capture->import->writer, *entry);
    spool_init(&track->nesting.spool, capture->import, entry->id, &conversion->held_events);
    array_add(&conversion->tracks, track);
    return track;
}

/* Nothing tells an address space's threads apart, except that none runs on two CPUs at once. */
static struct track *find_raw_track(struct pt_conversion *conversion, const struct lane *lane)
{
    uint64_t key = lane->flow.owner.space->pid;
    struct track *found = NULL;

    for (struct track *each = map_get(&conversion->latest_tracks, key); each; each = each->sibling)
        if (!each->is_running && (!found || each->last_lane == lane))
            found = each;
    if (!found) {
        found = add_track(conversion, lane);
        found->sibling = map_put(&conversion->latest_tracks, key, found);
    }
    return found;
}

/* A thread that execs gets a new track. Each CPU has an idle thread, and all have the id 0. */
static struct track *find_track(struct pt_conversion *conversion, const struct lane *lane)
{
    const struct owner *owner = &lane->flow.owner;
    uint64_t key = owner->tid ?: UINT64_C(1) << 32 | lane->flow.stream->cpu;
    struct track *track = map_get(&conversion->latest_tracks, key);

    if (!track || track->owner.space != owner->space)
        map_put(&conversion->latest_tracks, key, track = add_track(conversion, lane));
    return track;
}

static void leave_track(struct lane *lane)
{
    if (lane->track && lane->track->last_lane == lane)
        lane->track->is_running = false;
    lane->track = NULL;
}

static void change_track(struct pt_conversion *conversion, struct lane *lane)
{
    const struct pt_flow *flow = &lane->flow;
    struct track *track;

    leave_track(lane);
    track = conversion->capture->is_raw ? find_raw_track(conversion, lane)
                                        : find_track(conversion, lane);
    /* Only where the kernel switches stacks does a thread go on from the branch that it left by. */
    if (!flow->place.function || flow->place.function->role != CODE_SWITCH ||
        track->nesting.departure == LEFT_NOT)
        track->nesting.departure = LEFT_UNSEEN;
    track->is_running = true;
    track->last_lane = lane;
    lane->track = track;
}

ALWAYS_INLINE struct nesting *follow_owner(struct pt_conversion *conversion, struct lane *lane)
{
    const struct owner *owner = &lane->flow.owner;

    if (unlikely(!lane->track || lane->track->owner.space != owner->space ||
                 lane->track->owner.tid != owner->tid))
        change_track(conversion, lane);
    return &lane->track->nesting;
}

static void take_gap(struct pt_conversion *conversion, struct lane *lane)
{
    static const char *const causes[] = {
        [GAP_OVERFLOW] = "the processor's trace buffer overflowed",
        [GAP_BUFFER] = "perf did not keep all of the processor trace",
        [GAP_NO_CODE] = "the code that ran was not to be found",
        [GAP_UNDECODABLE] = "the processor trace is damaged, or does not fit the code",
    };
    struct import *import = conversion->capture->import;

    /* A thread that has paused may have come back within the gap. */
    nesting_gap(follow_owner(conversion, lane), lane->flow.time_ns);
    import_loss(import, 0, causes[lane->flow.gap_cause]);
    conversion->gaps++;
    /* Without any of the code, the list of what is missing says it all. */
    if (conversion->gaps <= MOST_GAP_WARNINGS &&
        (conversion->capture->instructions || lane->flow.gap_cause != GAP_NO_CODE))
        import_warn(import, "%s", lane->flow.gap.text);
    else if (conversion->gaps <= MOST_GAP_FACTS)
        trace_writer_add(
            &import->writer, ENTRY_FACT,
            &(struct fact_entry){.topic = "import", .name = "gap", .text = lane->flow.gap.text});
}

static void take_step(struct pt_conversion *conversion, struct lane *lane)
{
    static const enum departure departures[] = {
        [ptic_call] = LEFT_BY_CALL,     [ptic_return] = LEFT_BY_RETURN,
        [ptic_jump] = LEFT_BY_JUMP,     [ptic_cond_jump] = LEFT_BY_JUMP,
        [ptic_far_call] = LEFT_BY_TRAP, [ptic_far_return] = LEFT_BY_FAR_RETURN,
        [ptic_far_jump] = LEFT_BY_JUMP,
    };
    const struct pt_flow *flow = &lane->flow;
    const struct pt_insn *instruction = &flow->instruction;

    if (likely(flow->type == STEP_INSTRUCTION || flow->type == STEP_INTERRUPT)) {
        struct nesting *nesting = follow_owner(conversion, lane);

        if (nesting->departure != LEFT_NOT)
            nesting_arrive(nesting, flow->time_ns, &flow->place);
        if (flow->type == STEP_INTERRUPT)
            nesting_depart(nesting, LEFT_BY_TRAP, flow->place.address);
        else if (instruction->iclass >= ptic_call && instruction->iclass <= ptic_far_jump)
            nesting_depart(nesting, departures[instruction->iclass],
                           instruction->ip + instruction->size);
    } else if (flow->type == STEP_PAUSE && lane->track) {
        nesting_pause(&lane->track->nesting, flow->time_ns, &flow->place);
        leave_track(lane);
    } else if (flow->type == STEP_GAP) {
        take_gap(conversion, lane);
    }
    if (unlikely(conversion->held_events >= MOST_HELD_EVENTS))
        array_for_each(track, &conversion->tracks)
            spool_flush(&(*track)->nesting.spool);
}

static uint64_t end_tracks(struct pt_conversion *conversion)
{
    uint64_t end_ns = 0;

    array_for_each(each, &conversion->tracks) {
        struct track *track = *each;
        const struct imported_task *task = track->nesting.task;

        if (task && task->names.count) {
            track->entry.name =
                task_name_at(task, MIN(track->nesting.now_ns, track->owner.space->end_ns - 1));
            trace_writer_add(&conversion->capture->import->writer, ENTRY_THREAD, &track->entry);
        }
        end_ns = MAX(end_ns, track->nesting.now_ns);
        nesting_deinit(&track->nesting);
        free(track);
    }
    array_free(&conversion->tracks);
    map_clear(&conversion->latest_tracks, NULL);
    return end_ns;
}

uint64_t convert_calls(struct capture *capture)
{
    AUTO_FREE struct lane *lanes = allocate(capture->streams.count, sizeof *lanes);
    struct pt_conversion conversion = {.capture = capture};
    heap_t waiting = {0};

    for (size_t i = 0; i < capture->streams.count; i++) {
        flow_init(&lanes[i].flow, capture, &capture->streams.items[i]);
        if (flow_next(&lanes[i].flow))
            heap_push(&waiting, (struct heap_entry){lanes[i].flow.time_ns, i, &lanes[i]});
    }
    capture->start.start_ns = waiting.count ? heap_least_key(&waiting) : 0;
    capture->start.clock = capture->start.start_ns <= 1      ? "instructions"
                           : !capture->conversion.multiplier ? "cycle counter, in ticks"
                                                             : "cycle counter";
    import_begin(capture->import, &capture->start);
    while (waiting.count) {
        struct heap_entry next = heap_pop(&waiting);
        uint64_t until_ns = heap_least_key(&waiting);
        struct lane *lane = next.value;
        bool has_step;

        do
            take_step(&conversion, lane);
        while ((has_step = flow_next(&lane->flow)) && lane->flow.time_ns <= until_ns);
        next.key = lane->flow.time_ns;
        if (has_step)
            heap_push(&waiting, next);
        else
            leave_track(lane);
    }
    array_free(&waiting);
    for (size_t i = 0; i < capture->streams.count; i++)
        flow_deinit(&lanes[i].flow);
    if (conversion.gaps > MOST_GAP_WARNINGS && capture->instructions)
        import_warn(capture->import, "there are %" PRIu64 " gaps in all; 'ftr info' lists more",
                    conversion.gaps);
    return end_tracks(&conversion);
}
