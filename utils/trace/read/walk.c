#include "utils/trace/read/walk.h"

#include "utils/base/cpus.h"

/* Each worker has a row for every function, which must be set up and merged. */
enum { BYTES_WORTH_A_WORKER = 128 << 10, BYTES_WORTH_A_ROW = 32 };
enum { WAITING_BYTES = 8 << 20, LEAST_WAITING = 2 };

struct walk_worker {
    const struct walk *walk;
    void *state;
    struct decoder_set decoders;
};

struct visit {
    struct calls_block block;
    void *result;
};

static size_t workers_worth(const struct trace *trace)
{
    return trace->size / (BYTES_WORTH_A_WORKER + BYTES_WORTH_A_ROW * trace->functions.count) + 1;
}

size_t trace_worker_count(const struct trace *trace)
{
    return MIN(MIN(usable_cpus(), MAX_WORKERS), workers_worth(trace));
}

static bool needs_order(const struct trace *trace)
{
    return timing_is_adjusted(&trace->timing) &&
           (!compensates_by_block(trace) || trace->damage.places);
}

size_t walk_worker_count(const struct trace *trace)
{
    return needs_order(trace) ? 1 : trace_worker_count(trace);
}

static void visit_block(void *argument, void *item)
{
    struct walk_worker *worker = argument;
    struct visit *visit = item;
    struct call_decoder *decoder = decoder_start(&worker->decoders, &visit->block);

    visit->result = worker->walk->visit(worker->state, decoder);
    decoder_finish(&worker->decoders, decoder);
}

/* Returns how many visits may be under way from now on. */
static size_t collect_next(const struct walk *walk, struct work_queue *queue, size_t most_before)
{
    AUTO_FREE struct visit *visit = work_queue_pop(queue);
    size_t bytes = visit->result && walk->bytes_of ? walk->bytes_of(visit->result) : 0;

    if (visit->result)
        walk->collect(walk->context, visit->result);
    return MIN(MAX(WAITING_BYTES / (bytes + 1), LEAST_WAITING), most_before + 1);
}

void walk_blocks(const struct trace *trace, const struct walk *walk)
{
    /* What is collected from each block must not depend on the number of cores. */
    bool follows_threads = timing_is_adjusted(&trace->timing) && walk->worker_count == 1 &&
                           (!walk->collect || needs_order(trace) || workers_worth(trace) == 1);
    AUTO_FREE struct walk_worker *workers = allocate(walk->worker_count, sizeof *workers);
    size_t waiting = 0, most_waiting = walk->bytes_of ? LEAST_WAITING : WAITING_BYTES;
    struct pass_input input = {0};
    struct work_queue *queue;
    struct pass pass;

    for (size_t i = 0; i < walk->worker_count; i++) {
        workers[i] = (struct walk_worker){walk, .state = walk->workers[i]};
        decoder_set_init(&workers[i].decoders, trace,
                         follows_threads ? BLOCKS_IN_TURN : BLOCKS_ALONE, walk->options);
    }
    queue = work_queue_create(visit_block, workers, walk->worker_count, sizeof *workers);
    pass_init(&pass, trace, walk->run, walk->threads);
    for (struct calls_block block; pass_next(&pass, &input, &block);) {
        struct visit *visit = allocate(1, sizeof *visit);

        visit->block = block;
        work_queue_push(queue, visit);
        for (waiting++; !work_queue_has_room(queue) || waiting > most_waiting; waiting--)
            most_waiting = collect_next(walk, queue, most_waiting);
    }
    while (waiting--)
        collect_next(walk, queue, 0);
    work_queue_destroy(queue);
    pass_input_deinit(&input);
    pass_deinit(&pass);
    for (size_t i = 0; i < walk->worker_count; i++)
        decoder_set_deinit(&workers[i].decoders);
}
