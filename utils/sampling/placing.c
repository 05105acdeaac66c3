#include "utils/sampling/placing.h"

#include <math.h>

#include "utils/filter/group_filter.h"
#include "utils/sampling/coverage.h"
#include "utils/sampling/weights.h"
#include "utils/trace/read/reader.h"

/* A sample stands for no more, as there may be none in the kernel or while they are lost. */
enum { MOST_PERIODS = 16 };

/* A part of a sample's stack. */
struct frames {
    const uint32_t *items;
    size_t count;
};

/* What a sample has yet to get of its timed function's self time. */
struct credit {
    struct frames frames;
    uint64_t ns;
};

struct placed_function {
    ARRAY(struct credit) credits; /* the newest last */
    struct frames held;           /* what its last sample had inside it */
    uint64_t held_ns;             /* how much more of its self time that may stand for */
    double counting_due_ns;
    uint64_t entered_ns; /* when a call of it was last timed */
    /* Its last place in the stack that is being matched, if the stamp is the current one. */
    uint64_t stamp;
    size_t last_place;
};

struct timed_call {
    uint32_t function;
    size_t first_frame; /* of the thread's open frames, the first that is inside it */
};

struct placed_thread {
    struct call_encoder encoder;
    ARRAY(struct timed_call) calls;
    ARRAY(uint32_t) frames; /* the sampled ones that are open, outermost first */
    const struct timer_sample *next, *end;
    uint64_t pid;
    uint64_t now_ns;
    uint64_t trailing_ns; /* of the last event's hook */
    bool is_covered;      /* the first pass has noted that it is being traced */
    /* Outside its timed calls: its last sample there, and the time that is still due to samples. */
    struct frames outer_frames;
    uint64_t outer_ns;
    enum note_type note_type; /* of arguments, which must wait for their entry; else 0 */
    bytes_t note;
};

struct placing {
    const struct run_samples *samples;
    uint64_t period_ns;
    struct trace_writer *writer; /* null in the first pass */
    struct placed_function *functions;
    struct function_weights *weights; /* which the first pass counts for the second */
    uint8_t *estimates;
    uint64_t stamp;
    struct map bridges;  /* the last frames that were seen between two timed functions */
    frame_list_t bridge; /* the latest, up to its call site */
    struct map threads;
    struct coverage coverage;
};

static bool is_muted(const struct run_samples *samples, uint32_t function)
{
    return function < samples->run->functions.count &&
           samples->trace->traits.items[samples->run->functions.first + function].muted;
}

/* A sample can find such a function outside its call, just before its hook or just after. */
static bool is_always_timed(const struct placing *placing, uint32_t function)
{
    return is_traced(run_samples_kind(placing->samples, function)) &&
           !is_muted(placing->samples, function);
}

/* What the stack has inside the timed calls. It lacks those that are inlined or have tail-called.
 */
static struct frames inside_timed_calls(struct placing *placing, const struct placed_thread *thread,
                                        const struct sampled_stack *stack)
{
    const struct timed_call *end = thread->calls.items + thread->calls.count, *call = end;
    const struct timed_call *outermost = end - MIN(thread->calls.count, MOST_STACK_FRAMES);
    size_t place = 0;

    placing->stamp++;
    for (size_t i = 0; i < stack->count; i++) {
        placing->functions[stack->frames[i]].stamp = placing->stamp;
        placing->functions[stack->frames[i]].last_place = i;
    }
    for (; call > outermost; call--) {
        const struct placed_function *placed = &placing->functions[call[-1].function];

        if (placed->stamp == placing->stamp && is_always_timed(placing, call[-1].function)) {
            place = placed->last_place + 1;
            break;
        }
    }
    /* The timed calls of a function that is counted by now are its outermost ones. */
    for (; call < end; call++) {
        const struct placed_function *placed = &placing->functions[call->function];

        if (placed->stamp == placing->stamp && placed->last_place >= place)
            while (stack->frames[place++] != call->function)
                continue;
    }
    return (struct frames){stack->frames + place, stack->count - place};
}

/* Not by a return, which compensation and the filters would take for a hook. */
static void close_frames(struct placed_thread *thread, size_t kept)
{
    for (; thread->frames.count > kept; thread->frames.count--)
        encoder_leave(&thread->encoder, thread->now_ns, CALL_UNWOUND);
}

/* Makes these the frames that are open inside the innermost timed call. */
static void open_frames(struct placing *placing, struct placed_thread *thread, struct frames frames)
{
    const struct timed_call *call = thread->calls.count ? array_last(&thread->calls) : NULL;
    size_t place = call ? call->first_frame : 0;

    if (!placing->writer)
        return;
    for (size_t i = 0; i < frames.count && place + thread->calls.count + 1 < MAX_DEPTH; i++) {
        uint32_t function = frames.items[i];

        if (is_always_timed(placing, function))
            continue;
        if (place >= thread->frames.count || thread->frames.items[place] != function) {
            close_frames(thread, place);
            array_add(&thread->frames, function);
            encoder_inherit(&thread->encoder, thread->now_ns, function);
            placing->estimates[function] |= ESTIMATED_TOTAL | ESTIMATED_SELF;
            if (call)
                placing->estimates[call->function] |= ESTIMATED_SELF;
        }
        place++;
    }
    close_frames(thread, place);
}

static void give(struct placing *placing, struct placed_thread *thread, struct frames frames,
                 uint64_t ns)
{
    uint32_t function = array_last(&thread->calls)->function;
    struct placed_function *placed = &placing->functions[function];

    open_frames(placing, thread, frames);
    thread->now_ns += ns;
    placed->held_ns -= MIN(ns, placed->held_ns);
    if (!placing->writer)
        placing->weights[function].spent_ns += ns;
    placed->counting_due_ns += (double)ns * placing->weights[function].counting_share;
    if (placed->counting_due_ns > 0.5) {
        uint64_t paid_ns = MIN((uint64_t)llround(placed->counting_due_ns), ns);

        encoder_pause(&thread->encoder, thread->now_ns, paid_ns);
        placed->counting_due_ns -= paid_ns;
    }
}

/* Gives the innermost timed call's time up to then to the credits, and then to its last sample. */
static void spend(struct placing *placing, struct placed_thread *thread, uint64_t until_ns)
{
    struct placed_function *placed = &placing->functions[array_last(&thread->calls)->function];

    while (thread->now_ns < until_ns && placed->credits.count) {
        struct credit *credit = array_last(&placed->credits);
        uint64_t ns = MIN(until_ns - thread->now_ns, credit->ns);

        give(placing, thread, credit->frames, ns);
        credit->ns -= ns;
        placed->credits.count -= !credit->ns;
    }
    if (thread->now_ns < until_ns && placed->held_ns)
        give(placing, thread, placed->held, MIN(until_ns - thread->now_ns, placed->held_ns));
    if (thread->now_ns < until_ns)
        open_frames(placing, thread, (struct frames){0});
    thread->now_ns = until_ns;
}

static void spend_outside(struct placing *placing, struct placed_thread *thread, uint64_t until_ns)
{
    uint64_t spent_ns = MIN(until_ns - thread->now_ns, thread->outer_ns);

    if (spent_ns)
        open_frames(placing, thread, thread->outer_frames);
    thread->now_ns += spent_ns;
    thread->outer_ns -= spent_ns;
    if (thread->now_ns < until_ns)
        close_frames(thread, 0);
    thread->now_ns = until_ns;
}

/* Nothing measures the time on the CPU there, so each sample stands for one period. */
static void take_step_outside(struct placing *placing, struct placed_thread *thread,
                              uint64_t until_ns)
{
    for (; thread->next < thread->end && thread->next->time_ns < until_ns; thread->next++) {
        const struct timer_sample *sample = thread->next;

        if (!placing->writer || sample->place != IN_PROGRAM || sample->time_ns < thread->now_ns ||
            !(placing->samples->has_only_samples ||
              coverage_has(&placing->coverage, thread->pid, sample->time_ns)))
            continue;
        spend_outside(placing, thread,
                      sample->time_ns - MIN(placing->period_ns, sample->time_ns - thread->now_ns));
        thread->outer_frames = (struct frames){sample->stack->frames, sample->stack->count};
        thread->outer_ns += placing->period_ns;
        spend_outside(placing, thread, sample->time_ns);
    }
    spend_outside(placing, thread, MAX(until_ns, thread->now_ns));
    close_frames(thread, 0);
}

/* Where no code could be generated for it, a function that is no longer timed calls the hook. */
static bool is_in_counting_hook(const struct placing *placing, const struct timer_sample *sample)
{
    uint32_t caller;

    if (sample->place != IN_RUNTIME || !sample->stack || !sample->stack->count)
        return false;
    caller = sample->stack->frames[sample->stack->count - 1];
    return is_muted(placing->samples, caller) &&
           placing->functions[caller].entered_ns + placing->period_ns < sample->time_ns;
}

static void take_step(struct placing *placing, struct placed_thread *thread, uint64_t until_ns)
{
    uint32_t function = array_last(&thread->calls)->function;
    bool takes_samples = !is_kernel_side(run_samples_kind(placing->samples, function));

    for (; thread->next < thread->end && thread->next->time_ns < until_ns; thread->next++) {
        struct placed_function *placed = &placing->functions[function];
        struct function_weights *weights = &placing->weights[function];
        const struct timer_sample *sample = thread->next;

        if (!takes_samples || sample->time_ns < thread->now_ns)
            continue;
        if (!placing->writer) {
            weights->samples++;
            weights->program_samples += sample->place == IN_PROGRAM;
            weights->generated_samples += sample->place == IN_GENERATED_CODE;
            weights->counting_samples += is_in_counting_hook(placing, sample);
        }
        if (sample->place != IN_PROGRAM)
            continue;
        placed->held = inside_timed_calls(placing, thread, sample->stack);
        placed->held_ns = MOST_PERIODS * placing->period_ns;
        if (weights->weight_ns)
            array_add(&placed->credits, {placed->held, weights->weight_ns});
        spend(placing, thread, sample->time_ns);
    }
    if (takes_samples && thread->now_ns < until_ns)
        spend(placing, thread, until_ns);
    thread->now_ns = MAX(thread->now_ns, until_ns);
}

/* Cuts a sample's frames short of `function`. False if they do not lead straight there. */
static bool lead_to(const struct placing *placing, struct frames *frames, uint32_t function)
{
    for (size_t i = 0; i < frames->count; i++) {
        if (frames->items[i] == function) {
            frames->count = i;
            return true;
        }
        if (is_always_timed(placing, frames->items[i]))
            break;
    }
    return false;
}

/* Sets the frames between the innermost timed call and a call of `function` that is open now. */
static void find_bridge(struct placing *placing, const struct placed_thread *thread,
                        uint32_t function)
{
    uint32_t caller = array_last(&thread->calls)->function;
    uint64_t key = (uint64_t)caller << 32 | function;
    struct frames next = {0}, held = placing->functions[caller].held, *known;

    if (thread->next < thread->end && thread->next->place == IN_PROGRAM)
        next = inside_timed_calls(placing, thread, thread->next->stack);
    if (lead_to(placing, &next, function))
        *(struct frames *)map_intern(&placing->bridges, key, sizeof next) = next;
    else if (lead_to(placing, &held, function))
        *(struct frames *)map_intern(&placing->bridges, key, sizeof held) = held;
    known = map_get(&placing->bridges, key);
    placing->bridge.count = 0;
    for (size_t i = 0; known && i < known->count; i++)
        array_add(&placing->bridge, known->items[i]);
}

/* The call's site tells its caller, even if the call only sleeps and so has no sample. */
static struct frames frames_around(struct placing *placing, const struct placed_thread *thread,
                                   const struct stored_event *entry)
{
    const struct call_frames *site =
        frames_of_call_site(placing->samples, entry->function, entry->site);
    frame_list_t *bridge = &placing->bridge;

    if (!placing->writer || is_kernel_side(run_samples_kind(placing->samples, entry->function)))
        return (struct frames){0};
    find_bridge(placing, thread, entry->function);
    if (site &&
        !end_at_call_site(placing->samples, array_last(&thread->calls)->function, site, bridge) &&
        !is_always_timed(placing, site->caller)) {
        find_bridge(placing, thread, site->caller);
        array_add(bridge, site->caller);
    }
    for (size_t i = 0; site && i < site->frames.count; i++)
        array_add(bridge, site->frames.items[i]);
    return (struct frames){bridge->items, bridge->count};
}

static void write_event(struct placing *placing, struct placed_thread *thread,
                        const struct stored_event *event)
{
    if (!placing->writer)
        return;
    if (thread->note_type)
        encoder_note(&thread->encoder, event->time_ns, thread->note_type, thread->note.items,
                     thread->note.count);
    encoder_put_event(&thread->encoder, event);
}

/* All zeros if the event has none. */
static struct hook_cost hook_of(const struct placing *placing, const struct placed_thread *thread,
                                const struct stored_event *event)
{
    const struct hook_cost *costs = placing->samples->run->hook_costs;

    if (event->operation != OP_ENTER && event->operation != CALL_RETURNED)
        return (struct hook_cost){0};
    return costs[run_samples_kind(placing->samples, event->operation == OP_ENTER
                                                        ? event->function
                                                        : array_last(&thread->calls)->function)];
}

/* The end of an event's step that is the tracer's, apart from the event's own hook. */
static uint64_t tracer_ns(const struct stored_event *event)
{
    struct cursor note = event->note;

    if (event->operation == OP_NOTE)
        return event->id == NOTE_HIDDEN_COST ? cursor_varint(&note) : 0;
    return event->operation == OP_STALL || event->operation == OP_PAUSE ? event->amount : 0;
}

static void take_event(struct placing *placing, struct placed_thread *thread,
                       const struct stored_event *event)
{
    bool is_uncharged = event->operation == OP_STALL || event->operation == OP_PAUSE;
    struct hook_cost hook = hook_of(placing, thread, event);
    /* Half of it lies on either side of the event's time. */
    uint64_t hook_ns = howmany(MAX(hook.inside_ps, hook.outside_ps) / 2, PS_PER_NS);
    uint64_t step_ns = event->time_ns - thread->now_ns, hooks_ns = thread->trailing_ns + hook_ns;
    uint64_t exposed_ns =
        MIN(exposed_cost_ps(&hook, hooks_ns * PS_PER_NS, step_ns) / PS_PER_NS, step_ns);
    uint64_t leading_ns = hooks_ns ? exposed_ns * hook_ns / hooks_ns : 0;
    uint64_t until_ns = event->time_ns - (MIN(tracer_ns(event), step_ns) ?: leading_ns);

    /* The hooks' time is not shared out, so compensation finds it where it looks for it. */
    thread->now_ns = MIN(thread->now_ns + exposed_ns - leading_ns, until_ns);
    thread->trailing_ns = hook_ns;
    (thread->calls.count ? take_step : take_step_outside)(placing, thread, until_ns);
    if (event->operation == OP_NOTE && event->id == NOTE_ARGUMENTS) {
        thread->note_type = event->id;
        thread->note.count = 0;
        bytes_put(&thread->note, event->note.next, event->note.left);
        return;
    }
    if (thread->calls.count && !is_uncharged)
        open_frames(placing, thread,
                    operation_enters(event->operation) ? frames_around(placing, thread, event)
                                                       : (struct frames){0});
    thread->now_ns = event->time_ns;
    write_event(placing, thread, event);
    thread->note_type = 0;
    if (event->operation == OP_ENTER)
        placing->functions[event->function].entered_ns = event->time_ns;
    if (operation_enters(event->operation))
        array_add(&thread->calls, {event->function, thread->frames.count});
    else if (operation_leaves(event->operation))
        thread->calls.count--;
}

static const struct sampled_thread *samples_of(const struct placing *placing, uint32_t id)
{
    return map_get(&placing->samples->by_tid, run_samples_thread(placing->samples, id)->tid);
}

/* `start_ns` is the time of its first event. */
static struct placed_thread *thread_of(struct placing *placing, uint32_t id, uint64_t start_ns)
{
    struct placed_thread *thread = map_get(&placing->threads, id);
    const struct sampled_thread *sampled;

    if (thread)
        return thread;
    sampled = samples_of(placing, id);
    thread = map_intern(&placing->threads, id, sizeof *thread);
    thread->pid = run_samples_thread(placing->samples, id)->pid;
    thread->now_ns = sampled->first == id ? 0 : start_ns;
    if (placing->writer)
        encoder_init(&thread->encoder, placing->writer, id);
    if (sampled->samples.count) {
        thread->next =
            sampled->samples.items + array_count_up_to(&sampled->samples, time_ns, thread->now_ns);
        thread->end = sampled->samples.items + sampled->samples.count;
    }
    return thread;
}

static void thread_destroy(void *pointer)
{
    struct placed_thread *thread = pointer;

    if (thread->encoder.writer)
        encoder_deinit(&thread->encoder);
    array_free(&thread->calls);
    array_free(&thread->frames);
    array_free(&thread->note);
    free(thread);
}

static void finish_thread(struct placing *placing, uint32_t id)
{
    struct placed_thread *thread = thread_of(placing, id, MAX_TIME_NS);

    if (samples_of(placing, id)->last == id && thread->next < thread->end && !thread->calls.count)
        take_step_outside(placing, thread, thread->end[-1].time_ns + 1);
    thread_destroy(map_remove(&placing->threads, id));
}

static void note_coverage(struct placing *placing, struct placed_thread *thread,
                          const struct call_event *event)
{
    bool is_cut = event->kind == EVENT_LEAVE && event->end == CALL_UNFINISHED && !event->depth;

    if (is_cut || (event->kind == EVENT_ENTER && !thread->is_covered)) {
        thread->is_covered = !is_cut;
        coverage_add(&placing->coverage, thread->pid, event->time_ns, !is_cut);
    }
}

static void take_calls(struct placing *placing)
{
    const struct trace *trace = placing->samples->trace;
    const struct run *run = placing->samples->run;
    size_t thread_count = run->threads.count + placing->samples->new_threads.count;
    AUTO_FREE bool *chosen = allocate(trace->threads.count, sizeof *chosen);
    AUTO_FREE bool *is_finished = allocate(thread_count, sizeof *is_finished);
    struct placed_thread *thread = NULL;
    struct reader reader;
    uint32_t id = 0;

    memset(chosen + run->threads.first, true, run->threads.count);
    reader =
        reader_open(trace, IN_FILE_ORDER, WITH_ALL_NOTES | WITH_PAUSES | WITH_THREAD_ENDS, chosen);
    for (struct call_event event; reader_next(&reader, &event);) {
        if (!thread || id != event.thread - run->threads.first)
            thread = thread_of(placing, id = event.thread - run->threads.first, event.time_ns);
        if (event.kind != EVENT_THREAD_END) {
            struct stored_event stored = as_stored(event, run->functions.first);

            if (!placing->writer)
                note_coverage(placing, thread, &event);
            take_event(placing, thread, &stored);
        } else if (event.time_ns >= trace->threads.items[event.thread].end_ns) {
            finish_thread(placing, id);
            is_finished[id] = true;
            thread = NULL;
        }
    }
    reader_close(&reader);
    for (id = 0; id < thread_count; id++)
        if (!is_finished[id])
            finish_thread(placing, id);
}

/* A process that was traced before an excerpt may have no timed call in it. */
static void cover_earlier_threads(struct placing *placing)
{
    const struct run *run = placing->samples->run;

    for (uint32_t i = 0; run->is_excerpt && i < run->threads.count; i++) {
        const struct trace_thread *thread =
            &placing->samples->trace->threads.items[run->threads.first + i];

        if (thread->restart.offset || !thread->last_offset)
            coverage_add(&placing->coverage, thread->entry.pid, run->start.start_ns, true);
    }
}

struct placed_run place_samples(const struct run_samples *samples, uint64_t period_ns,
                                bool compensates, struct trace_writer *writer)
{
    uint32_t count = run_samples_function_count(samples);
    AUTO_FREE struct placed_function *functions = allocate(count + 1, sizeof *functions);
    AUTO_FREE struct function_weights *weights = allocate(count + 1, sizeof *weights);
    struct placed_run run = {allocate(count, 1), 0};
    struct placing placing = {samples, MIN(period_ns, NS_PER_S),  NULL, functions,
                              weights, .estimates = run.estimates};

    cover_earlier_threads(&placing);
    coverage_add_changes(&placing.coverage, samples->trace, samples->run);
    /* Without this first pass, each function would keep all of its time up to its first sample. */
    take_calls(&placing);
    if (compensates)
        run.counting_ns = weights_set_counting_shares(weights, samples);
    weights_set(weights, samples, placing.period_ns);
    placing.writer = writer;
    take_calls(&placing);
    for (uint32_t i = 0; i < count; i++) {
        run.estimates[i] |= run_samples_exceed_calls(samples, i) ? EXCEEDS_CALLS : 0;
        array_free(&functions[i].credits);
    }
    map_clear(&placing.bridges, free);
    array_free(&placing.bridge);
    coverage_deinit(&placing.coverage);
    return run;
}
