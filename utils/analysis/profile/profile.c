#include "utils/analysis/profile/profile.h"

#include "utils/analysis/profile/compensated_sums.h"
#include "utils/trace/read/pieces.h"
#include "utils/trace/read/stitching.h"

/* No real one is deeper, and it bounds the search for the mode that a kernel function is in. */
enum { DEEPEST_KERNEL_STACK = 1024 };

struct fold {
    const struct folded_function *functions;
    enum stats_detail detail;
    struct pieces pieces;
    struct stitching stitching;
    pthread_mutex_t lock; /* for the threads and the parts */
    struct thread_stats *threads;
    uint32_t first_thread;
    bool is_compensated;
    const struct run_counters *run_counters; /* by run, from first_run on */
    uint32_t first_run;
    const uint32_t *tree_keys; /* null if no trees are wanted */
    call_parts_t *parts;
    const struct run *runs;
};

/* What an open call has had so far. */
struct off_cpu_time {
    size_t depth; /* of the call, from 1 */
    uint64_t sleep_ns;
    uint64_t preempted_ns;
};

struct profile_worker {
    struct fold *fold;
    struct function_stats *functions;
    uint32_t *open_calls; /* of each function, for recursion */
    struct meters meters;
    struct step_costs *costs;           /* null unless times are compensated */
    struct compensated_sums *sums;      /* null if that loop is not used */
    ARRAY(struct off_cpu_time) off_cpu; /* outermost first */
};

static void add_whole_call(struct profile_worker *worker, const struct whole_call *call)
{
    struct function_stats *stats =
        &worker->functions[worker->fold->functions[call->function].index];

    if (call->entered) {
        stats_add_call(stats, call->total_ns, call->self_ns, worker->fold->detail);
    } else {
        stats->total_correction_ns += call->total_ns;
        stats->self_correction_ns += call->self_ns;
    }
}

static void list_part(struct fold *fold, const struct call_event *leave)
{
    /* Samples make millions of calls that are inherited later. */
    if (leave->call->origin != CALL_ENTERED &&
        leave->call->start_ns > fold->runs[leave->run].start.start_ns)
        return;
    pthread_mutex_lock(&fold->lock);
    array_add(fold->parts, {leave->thread, leave->call->function, leave->depth, leave->call->origin,
                            leave->end, leave->time_ns, leave->total_ns, leave->self_ns});
    pthread_mutex_unlock(&fold->lock);
}

/* A call that is inherited or runs in pieces, or an event that is no call. */
static void take_rare(struct profile_worker *worker, struct call_event event,
                      struct thread_stats *thread)
{
    struct whole_call whole;

    if (event.kind == EVENT_STALL) {
        thread->stalled_ns += event.amount;
    } else if (is_piece(&event)) {
        thread->calls += event.kind == EVENT_LEAVE && event.call->origin == CALL_ENTERED;
        if (pieces_add(&worker->fold->pieces, &event, &whole))
            add_whole_call(worker, &whole);
    } else if (event.kind == EVENT_LEAVE) {
        if (worker->fold->parts)
            list_part(worker->fold, &event);
        add_whole_call(worker, &(struct whole_call){.function = event.call->function,
                                                    .total_ns = event.total_ns,
                                                    .self_ns = event.self_ns});
    }
}

static void offer_start_function(struct thread_stats *thread, uint32_t function, uint64_t ns)
{
    if (thread->has_start_function &&
        (ns < thread->start_function_ns ||
         (ns == thread->start_function_ns && function >= thread->start_function)))
        return;
    thread->has_start_function = true;
    thread->start_function = function;
    thread->start_function_ns = ns;
}

static void add_to_thread(struct fold *fold, uint32_t index, const struct thread_stats *part)
{
    struct thread_stats *thread = &fold->threads[index - fold->first_thread];

    pthread_mutex_lock(&fold->lock);
    thread->calls += part->calls;
    thread->run_ns += part->run_ns;
    thread->stalled_ns += part->stalled_ns;
    thread->uncharged_ns += part->uncharged_ns;
    thread->compensated_ns += part->compensated_ns;
    thread->preempted_ns += part->preempted_ns;
    thread->sleep_ns += part->sleep_ns;
    thread->first_ns = MIN(thread->first_ns, part->first_ns);
    thread->last_ns = MAX(thread->last_ns, part->last_ns);
    if (part->has_start_function)
        offer_start_function(thread, part->start_function, part->start_function_ns);
    pthread_mutex_unlock(&fold->lock);
}

static void owe_off_cpu(struct profile_worker *worker, struct off_cpu_time time)
{
    struct off_cpu_time *last = worker->off_cpu.count ? array_last(&worker->off_cpu) : NULL;

    if (last && last->depth == time.depth) {
        last->sleep_ns += time.sleep_ns;
        last->preempted_ns += time.preempted_ns;
    } else if (time.depth) {
        array_add(&worker->off_cpu, time);
    }
}

static void add_off_cpu(struct profile_worker *worker, size_t depth, struct call_event leave,
                        struct thread_stats *thread)
{
    bool asleep = worker->fold->functions[leave.call->function].kind == FUNCTION_ASLEEP;

    owe_off_cpu(worker, (struct off_cpu_time){depth, asleep ? leave.total_ns : 0,
                                              asleep ? 0 : leave.total_ns});
    *(asleep ? &thread->sleep_ns : &thread->preempted_ns) += leave.total_ns;
    thread->calls -= leave.call->origin == CALL_ENTERED;
}

/*
 * Time off the CPU is a part of every open call's total, but once only for a recursive function.
 * Each call passes it to its caller when it is closed, so a sleep costs the same at any depth. The
 * hot loop stops at a sleep, so it never closes a call that has one.
 */
ALWAYS_INLINE void charge_off_cpu(struct profile_worker *worker, size_t depth,
                                  struct function_stats *stats, bool is_nested)
{
    struct off_cpu_time time;

    if (likely(!worker->off_cpu.count || array_last(&worker->off_cpu)->depth != depth))
        return;
    time = worker->off_cpu.items[--worker->off_cpu.count];
    if (!is_nested) {
        stats->sleep_ns += time.sleep_ns;
        stats->preempted_ns += time.preempted_ns;
    }
    time.depth--;
    owe_off_cpu(worker, time);
}

static void take_note(struct profile_worker *worker, struct call_event note)
{
    const struct fold *fold = worker->fold;
    uint32_t index;

    if (!note.depth)
        return;
    index = fold->functions[note.call[-1].function].index;
    if (note.note_type == NOTE_COUNTERS)
        meters_count(&worker->meters, &fold->run_counters[note.run - fold->first_run], index,
                     note.values);
    else if (note.note_type == NOTE_HIDDEN_COST && !fold->is_compensated)
        worker->functions[index].tracer_ps += cursor_varint(&note.values) * PS_PER_NS;
}

static void add_kernel_time(struct profile_worker *worker, struct call_event leave,
                            struct thread_stats *thread)
{
    const struct folded_function *functions = worker->fold->functions;
    const struct open_call *call = leave.call;
    enum kernel_mode mode;

    while (functions[call->function].kind == FUNCTION_KERNEL &&
           (size_t)(leave.call - call) < MIN(leave.depth, DEEPEST_KERNEL_STACK))
        call--;
    mode = mode_of_kind(functions[call->function].kind);
    if (mode != KERNEL_MODES)
        worker->meters.mode_ns[mode] += leave.self_ns;
    thread->calls -= leave.call->origin == CALL_ENTERED;
}

ALWAYS_INLINE void open_call(struct profile_worker *worker, uint32_t *open_calls, uint32_t index,
                             bool is_metered)
{
    if (!open_calls[index]++ && is_metered)
        meters_read(&worker->meters, index, &worker->functions[index], -1);
}

/* Returns whether the function has another call open. */
ALWAYS_INLINE bool close_call(struct profile_worker *worker, uint32_t *open_calls, uint32_t index,
                              size_t depth, bool is_metered)
{
    bool is_nested = --open_calls[index];

    charge_off_cpu(worker, depth, &worker->functions[index], is_nested);
    if (is_metered && !is_nested)
        meters_read(&worker->meters, index, &worker->functions[index], 1);
    return is_nested;
}

ALWAYS_INLINE bool is_whole_call(const struct call_event *leave)
{
    return leave->call->origin == CALL_ENTERED && leave->end != CALL_SUSPENDED;
}

/* What depends on how long a call was. Returns whether that is all. */
ALWAYS_INLINE bool add_ended_call(struct profile_worker *worker, const struct call_event *leave,
                                  bool is_nested, struct thread_stats *thread)
{
    uint32_t index = worker->fold->functions[leave->call->function].index;
    struct function_stats *stats = &worker->functions[index];

    stats->total_correction_ns -= is_nested ? leave->total_ns : 0;
    if (unlikely(!leave->depth)) {
        thread->run_ns += leave->total_ns;
        offer_start_function(thread, index, leave->total_ns);
    }
    if (unlikely(!is_whole_call(leave) || (leave->end == CALL_UNFINISHED && worker->fold->parts)))
        return false;
    stats_add_call(stats, leave->total_ns, leave->self_ns, worker->fold->detail);
    return true;
}

static void add_stitched_call(struct profile_worker *worker, struct stitched_call *whole)
{
    struct thread_stats thread = {.first_ns = UINT64_MAX};

    whole->leave.call = &whole->call;
    if (!add_ended_call(worker, &whole->leave, whole->is_nested, &thread))
        take_rare(worker, whole->leave, &thread);
    add_to_thread(worker->fold, whole->leave.thread, &thread);
}

static void add_part(struct profile_worker *worker, const struct calls_block *block,
                     struct call_event part, bool is_nested, bool has_ended)
{
    uint64_t from_ns = MAX(part.call->start_ns, block->is_first ? 0 : block->block.header.begin_ns);
    struct stitched_call call = {part, *part.call, part.time_ns - from_ns, is_nested, has_ended};

    if (stitching_add(&worker->fold->stitching, &call))
        add_stitched_call(worker, &call);
}

enum hot_loop { NO_HOT_LOOP, PLAIN_FOLD, COMPENSATED_SUMS };

static enum hot_loop prepare_hot_loop(struct profile_worker *worker, const struct plain_fold *plain,
                                      const struct call_decoder *decoder)
{
    if (!worker->costs)
        return PLAIN_FOLD;
    step_costs_prepare(worker->costs, decoder->run);
    if (!worker->costs->is_usable)
        return NO_HOT_LOOP;
    if (plain->detail != DETAIL_SUMS || plain->paths)
        return PLAIN_FOLD;
    if (!worker->sums)
        worker->sums = compensated_sums_create(plain, decoder->trace, decoder->set->debts);
    return COMPENSATED_SUMS;
}

/* A call is counted where it ends, since only there is its duration known. */
ALWAYS_INLINE struct block_tree *fold_block(struct profile_worker *worker,
                                            struct call_decoder *decoder, bool is_metered)
{
    const struct folded_function *functions = worker->fold->functions;
    const uint64_t uncharged_before_ns = decoder->stack.stalled_ns;
    struct function_stats *rows = worker->functions;
    uint32_t *open_calls = worker->open_calls;
    const uint32_t *keys = worker->fold->tree_keys;
    struct block_tree *paths = keys ? block_tree_start(decoder, keys) : NULL;
    const struct plain_fold plain = {functions,     rows, open_calls, worker->fold->detail,
                                     worker->costs, paths};
    struct thread_stats thread = {.first_ns = decoder->stack.now_ns};
    struct call_event event;
    const uint64_t omitted_before_ns = decoder->omitted_ns;
    /* Of the open calls, how many have parts in earlier blocks. */
    size_t continued = decoder->gives_parts ? decoder->stack.calls.count : 0;
    const enum hot_loop loop = is_metered ? NO_HOT_LOOP : prepare_hot_loop(worker, &plain, decoder);
    uint64_t calls = 0;

    array_for_each(call, &decoder->stack.calls)
        open_call(worker, open_calls, functions[call->function].index, is_metered);
    for (struct fast_decoder fast = fast_decoder_take(decoder);;) {
        if (loop != NO_HOT_LOOP && plain_fold_can_start(&fast))
            calls += loop == COMPENSATED_SUMS ? compensated_sums_take(worker->sums, &fast)
                                              : fold_plain_calls(&plain, &fast);
        if (!fast_decoder_next(&fast, &event))
            break;
        if (unlikely(paths))
            paths->node = call_tree_follow(&paths->tree, paths->node, keys, &event);
        if (event.kind == EVENT_ENTER) {
            open_call(worker, open_calls, functions[event.call->function].index, is_metered);
            continue;
        }
        if (likely(event.kind == EVENT_LEAVE)) {
            const struct folded_function *function = &functions[event.call->function];
            struct function_stats *stats = &rows[function->index];
            size_t depth = event.depth + 1;
            bool is_nested;

            if (is_metered && is_kernel_side(function->kind) && !function->is_off_cpu)
                add_kernel_time(worker, event, &thread);
            if (unlikely(function->is_off_cpu))
                add_off_cpu(worker, depth, event, &thread);
            is_nested = close_call(worker, open_calls, function->index, depth, is_metered);
            if (likely(is_whole_call(&event))) {
                stats->tracer_ps += function->inside_ps;
                if (likely(event.depth))
                    rows[functions[event.call[-1].function].index].tracer_ps +=
                        function->outside_ps;
                calls++;
            }
            if (unlikely(depth <= continued)) {
                continued--;
                add_part(worker, &decoder->block, event, is_nested, true);
                continue;
            }
            if (likely(add_ended_call(worker, &event, is_nested, &thread)))
                continue;
        }
        if (event.kind == EVENT_NOTE)
            take_note(worker, event);
        else
            take_rare(worker, event, &thread);
    }
    for (size_t depth = decoder->stack.calls.count; depth; depth--) {
        close_call(worker, open_calls,
                   functions[decoder->stack.calls.items[depth - 1].function].index, depth,
                   is_metered);
        if (decoder->gives_parts)
            add_part(worker, &decoder->block, decoder_open_part(decoder, depth - 1), false, false);
    }
    thread.calls += calls;
    thread.last_ns = decoder->stack.now_ns;
    thread.uncharged_ns = decoder->stack.stalled_ns - uncharged_before_ns;
    thread.compensated_ns = thread.uncharged_ns - (decoder->omitted_ns - omitted_before_ns);
    add_to_thread(worker->fold, decoder->block.thread, &thread);
    if (paths)
        block_tree_finish(paths, decoder);
    return paths;
}

/* Two copies of the loop, so that a trace with nothing to meter pays nothing for it. */
static void *fold_plain_block(void *worker, struct call_decoder *decoder)
{
    return fold_block(worker, decoder, false);
}

static void *fold_metered_block(void *worker, struct call_decoder *decoder)
{
    return fold_block(worker, decoder, true);
}

static bool has_kernel_work(const struct trace *trace)
{
    array_for_each(function, &trace->functions)
        if (is_kernel_side(function->kind) && !is_off_cpu(function->kind))
            return true;
    return false;
}

/* Returns the counters of each. */
static struct run_counters *add_runs(struct profile *profile, const struct trace *trace,
                                     struct id_range runs)
{
    struct run_counters *counters = allocate(runs.count, sizeof *counters);

    for (uint32_t i = 0; i < runs.count; i++) {
        const struct run *run = &trace->runs.items[runs.first + i];

        profile->lacks_switches |= run_lacks_switches(trace, run);
        profile->lacking_modes |= unrecorded_modes(trace, run);
        profile->is_compensated_unasked |= trace->timing.compensate && !trace->timing.is_chosen;
        profile->has_estimates |= trace_fact(trace, run, PROFILE_TOPIC, NULL) != NULL;
        profile->runs++;
        counters[i] = counters_add_run(&profile->counters, trace, run);
    }
    return counters;
}

static struct id_range add_threads(struct profile *profile, const struct trace *trace, uint32_t run)
{
    struct id_range range = run == EVERY_RUN ? (struct id_range){0, trace->threads.count}
                                             : trace->runs.items[run].threads;

    array_reserve(&profile->threads, profile->threads.count + range.count);
    for (uint32_t i = 0; i < range.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[range.first + i];
        const struct thread_entry *entry = &thread->entry;

        array_add(&profile->threads, {.pid = entry->pid,
                                      .tid = entry->tid,
                                      .parent_pid = entry->parent_pid,
                                      .run = profile->runs + (run == EVERY_RUN ? thread->run : 0),
                                      .first_ns = UINT64_MAX,
                                      .name = copy_text(entry->name),
                                      .host = copy_text(trace->runs.items[thread->run].start.host),
                                      .is_hidden = thread->is_hidden});
    }
    return range;
}

static void add_counts(struct profile *profile, const struct trace *trace, struct id_range threads,
                       const uint32_t *indexes)
{
    struct thread_stats *rows = profile->threads.items + profile->threads.count - threads.count;

    array_for_each(count, &trace->counts) {
        if (count->thread - threads.first < threads.count &&
            !trace->threads.items[count->thread].is_hidden) {
            profile->functions.items[indexes[count->function]].calls += count->calls;
            rows[count->thread - threads.first].calls += count->calls;
            offer_start_function(&rows[count->thread - threads.first], indexes[count->function], 0);
        }
    }
    for (size_t i = 0; i < trace->functions.count; i++)
        profile->lacks_calls |=
            trace->traits.items[i].lacks_calls && trace->functions.items[i].kind != FUNCTION_OTHER;
}

static enum stats_detail detail_wanted(const struct profile *profile)
{
    if (profile->wants_percentiles)
        return DETAIL_PERCENTILES;
    return profile->wants_only_sums ? DETAIL_SUMS : DETAIL_SPREAD;
}

void profile_add(struct profile *profile, const struct trace *trace, uint32_t run,
                 const struct catalog *catalog, const uint32_t *indexes)
{
    size_t count = catalog->functions.count;
    struct id_range threads = add_threads(profile, trace, run);
    struct id_range runs =
        run == EVERY_RUN ? (struct id_range){0, trace->runs.count} : (struct id_range){run, 1};
    AUTO_FREE struct run_counters *run_counters = add_runs(profile, trace, runs);
    AUTO_FREE struct folded_function *functions = describe_folded_functions(trace, indexes);
    struct fold fold = {functions,
                        detail_wanted(profile),
                        PIECES_INITIALIZER,
                        STITCHING_INITIALIZER,
                        PTHREAD_MUTEX_INITIALIZER,
                        profile->threads.items + profile->threads.count - threads.count,
                        threads.first,
                        trace->timing.compensate,
                        run_counters,
                        runs.first,
                        profile->paths.take ? indexes : NULL,
                        profile->parts,
                        trace->runs.items};
    size_t worker_count = walk_worker_count(trace);
    bool is_metered = profile->counters.count || has_kernel_work(trace);
    struct walk walk = {.visit = is_metered ? fold_metered_block : fold_plain_block,
                        .worker_count = worker_count,
                        .run = run,
                        .options = WITH_COUNTERS | WITH_HIDDEN_COSTS,
                        .collect = profile->paths.take,
                        .context = profile->paths.context,
                        .bytes_of = profile->paths.take ? block_tree_bytes : NULL};
    struct profile_worker workers[MAX_WORKERS], rest;
    struct stitched_call stitched;
    struct whole_call whole;

    for (size_t i = 0; i < worker_count; i++) {
        workers[i] =
            (struct profile_worker){.fold = &fold,
                                    .functions = allocate(count, sizeof(struct function_stats)),
                                    .open_calls = allocate(count, sizeof(uint32_t))};
        if (fold.is_compensated)
            workers[i].costs = allocate(1, sizeof(struct step_costs));
        meters_init(&workers[i].meters, count, profile->counters.count);
        walk.workers[i] = &workers[i];
    }
    walk_blocks(trace, &walk);

    array_extend(&profile->functions, count);
    rest = (struct profile_worker){.fold = &fold, .functions = profile->functions.items};
    while (stitching_take_rest(&fold.stitching, &stitched))
        add_stitched_call(&rest, &stitched);
    while (pieces_take_rest(&fold.pieces, &whole))
        add_whole_call(&rest, &whole);
    for (size_t i = 0; i < worker_count; i++) {
        if (workers[i].sums)
            compensated_sums_finish(workers[i].sums);
        for (size_t index = 0; index < count; index++) {
            stats_merge(&profile->functions.items[index], &workers[i].functions[index]);
            histogram_deinit(&workers[i].functions[index].totals);
        }
        meters_finish(&workers[i].meters, &profile->counters);
        free(workers[i].costs);
        free(workers[i].functions);
        free(workers[i].open_calls);
        array_free(&workers[i].off_cpu);
    }
    add_counts(profile, trace, threads, indexes);
    for (uint32_t i = 0; i < threads.count; i++) {
        profile->calls += fold.threads[i].calls;
        profile->run_ns += fold.threads[i].run_ns;
        profile->stalled_ns += fold.threads[i].stalled_ns;
        profile->compensated_ns += fold.threads[i].compensated_ns;
        profile->off_cpu_ns += fold.threads[i].sleep_ns + fold.threads[i].preempted_ns;
    }
}

void profile_merge(struct profile *into, const struct profile *from)
{
    array_extend(&into->functions, from->functions.count);
    for (size_t index = 0; index < from->functions.count; index++)
        stats_merge(&into->functions.items[index], &from->functions.items[index]);
    into->is_compensated_unasked |= from->is_compensated_unasked;
    into->has_estimates |= from->has_estimates;
    into->lacks_calls |= from->lacks_calls;
    into->lacks_switches |= from->lacks_switches;
    into->lacking_modes |= from->lacking_modes;
    counters_merge(&into->counters, &from->counters);
    into->runs += from->runs;
    into->calls += from->calls;
    into->run_ns += from->run_ns;
    into->stalled_ns += from->stalled_ns;
    into->compensated_ns += from->compensated_ns;
    into->off_cpu_ns += from->off_cpu_ns;
}

uint64_t profile_tracer_ns(const struct profile *profile)
{
    uint64_t sum_ns = 0;

    array_for_each(stats, &profile->functions)
        sum_ns += stats_tracer_ns(stats);
    return sum_ns;
}

double profile_tracer_percent(const struct profile *profile)
{
    return 100.0 * (profile_tracer_ns(profile) + profile->compensated_ns) /
           MAX(profile_on_cpu_ns(profile) + profile->compensated_ns, 1);
}

uint64_t profile_preempted_ns(const struct profile *profile)
{
    uint64_t sum_ns = 0;

    array_for_each(thread, &profile->threads)
        sum_ns += thread->preempted_ns;
    return sum_ns;
}

void profile_deinit(struct profile *profile)
{
    array_for_each(stats, &profile->functions)
        histogram_deinit(&stats->totals);
    array_for_each(thread, &profile->threads) {
        free(thread->name);
        free(thread->host);
    }
    counters_free(&profile->counters);
    array_free(&profile->threads);
    array_free(&profile->functions);
}
