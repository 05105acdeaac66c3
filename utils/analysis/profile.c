#include "utils/analysis/profile.h"

#include "utils/analysis/pieces.h"

struct fold {
    const uint32_t *indexes;
    struct pieces pieces;
    pthread_mutex_t lock; /* for the threads */
    struct thread_stats *threads;
    uint32_t first_thread;
};

struct worker {
    struct fold *fold;
    struct function_stats *functions;
    uint32_t *open_calls; /* of each function, for recursion */
};

static void add_whole_call(struct worker *worker, const struct whole_call *call)
{
    struct function_stats *stats = &worker->functions[worker->fold->indexes[call->function]];

    if (call->entered) {
        stats_add_call(stats, call->total_ns, call->self_ns);
    } else {
        stats->total_correction_ns += call->total_ns;
        stats->self_correction_ns += call->self_ns;
    }
}

/* A call that is inherited or runs in pieces, or an event that is no call. */
static void take_rare(struct worker *worker, const struct calls_block *block,
                      struct call_event event, struct thread_stats *thread)
{
    struct whole_call whole;

    if (event.kind == EVENT_STALL) {
        thread->stalled_ns += event.amount;
    } else if (is_piece(&event)) {
        thread->calls += event.kind == EVENT_LEAVE && event.call->origin == CALL_ENTERED;
        if (pieces_add(&worker->fold->pieces, block, &event, &whole))
            add_whole_call(worker, &whole);
    } else if (event.kind == EVENT_LEAVE) {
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
    if (part->has_start_function)
        offer_start_function(thread, part->start_function, part->start_function_ns);
    pthread_mutex_unlock(&fold->lock);
}

/* A call is counted where it ends, since only there is its duration known. */
static void fold_block(void *argument, struct call_decoder *decoder,
                       const struct calls_block *block)
{
    struct worker *worker = argument;
    const uint32_t *indexes = worker->fold->indexes;
    struct function_stats *functions = worker->functions;
    uint32_t *open_calls = worker->open_calls;
    struct thread_stats thread = {0};
    struct call_event event;
    uint64_t calls = 0;

    array_for_each(call, &decoder->stack.calls)
        open_calls[indexes[call->function]]++;
    for (struct call_reader reader = reader_begin(decoder); reader_next(&reader, &event);) {
        if (event.kind == EVENT_ENTER) {
            open_calls[indexes[event.call->function]]++;
            continue;
        }
        if (likely(event.kind == EVENT_LEAVE)) {
            uint32_t index = indexes[event.call->function];

            functions[index].total_correction_ns -= --open_calls[index] ? event.total_ns : 0;
            if (unlikely(event.is_outermost)) {
                thread.run_ns += event.total_ns;
                offer_start_function(&thread, index, event.total_ns);
            }
            if (likely(event.call->origin == CALL_ENTERED && event.end != CALL_SUSPENDED)) {
                stats_add_call(&functions[index], event.total_ns, event.self_ns);
                calls++;
                continue;
            }
        }
        take_rare(worker, block, event, &thread);
    }
    array_for_each(call, &decoder->stack.calls)
        open_calls[indexes[call->function]]--;
    thread.calls += calls;
    add_to_thread(worker->fold, block->thread, &thread);
}

static struct id_range add_threads(struct profile *profile, const struct trace *trace, uint32_t run)
{
    struct id_range range = run == EVERY_RUN ? (struct id_range){0, trace->threads.count}
                                             : trace->runs.items[run].threads;

    array_reserve(&profile->threads, profile->threads.count + range.count);
    for (uint32_t i = 0; i < range.count; i++) {
        const struct thread_entry *entry = &trace->threads.items[range.first + i].entry;

        array_add(&profile->threads,
                  {.pid = entry->pid, .tid = entry->tid, .name = copy_text(entry->name)});
    }
    return range;
}

void profile_add(struct profile *profile, struct trace *trace, uint32_t run,
                 const struct catalog *catalog, const uint32_t *indexes)
{
    size_t count = catalog->functions.count;
    struct id_range threads = add_threads(profile, trace, run);
    struct fold fold = {indexes, PIECES_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                        profile->threads.items + profile->threads.count - threads.count,
                        threads.first};
    struct walk walk = {.visit = fold_block, .worker_count = walk_worker_count(trace), .run = run};
    struct worker workers[MAX_WORKERS], rest;
    struct whole_call whole;

    for (size_t i = 0; i < walk.worker_count; i++) {
        workers[i] = (struct worker){&fold, allocate(count, sizeof(struct function_stats)),
                                     allocate(count, sizeof(uint32_t))};
        walk.workers[i] = &workers[i];
    }
    walk_blocks(trace, &walk);

    array_extend(&profile->functions, count);
    rest = (struct worker){&fold, profile->functions.items, NULL};
    while (pieces_take_rest(&fold.pieces, &whole))
        add_whole_call(&rest, &whole);
    for (size_t i = 0; i < walk.worker_count; i++) {
        for (size_t index = 0; index < count; index++)
            stats_merge(&profile->functions.items[index], &workers[i].functions[index]);
        free(workers[i].functions);
        free(workers[i].open_calls);
    }
    for (uint32_t i = 0; i < threads.count; i++) {
        profile->calls += fold.threads[i].calls;
        profile->run_ns += fold.threads[i].run_ns;
        profile->stalled_ns += fold.threads[i].stalled_ns;
    }
}

void profile_deinit(struct profile *profile)
{
    array_for_each(thread, &profile->threads)
        free(thread->name);
    array_free(&profile->threads);
    array_free(&profile->functions);
}
