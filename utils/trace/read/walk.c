#include "utils/trace/read/walk.h"

#include "utils/base/cpus.h"

/* Each worker has a row for every function, which must be set up and merged. */
enum { BYTES_WORTH_A_WORKER = 128 << 10, BYTES_WORTH_A_ROW = 32 };

struct walk_state {
    const struct walk *walk;
    pthread_mutex_t lock;
    struct pass pass;
    struct pass_input input;
    size_t started;
};

size_t walk_worker_count(const struct trace *trace)
{
    size_t worth_one = BYTES_WORTH_A_WORKER + BYTES_WORTH_A_ROW * trace->functions.count;

    if (timing_is_adjusted(&trace->timing) &&
        (timing_has_range(&trace->timing) || !compensates_by_block(trace) || trace->damage.places))
        return 1;
    return MIN(MIN(usable_cpus(), MAX_WORKERS), trace->size / worth_one + 1);
}

/* A filter runs under the lock, since it needs a thread's blocks in order. */
static bool take_block(struct walk_state *state, struct calls_block *block)
{
    bool found;

    pthread_mutex_lock(&state->lock);
    found = pass_next(&state->pass, &state->input, block);
    pthread_mutex_unlock(&state->lock);
    return found;
}

static void *work(void *argument)
{
    struct walk_state *state = argument;
    const struct walk *walk = state->walk;
    const struct trace *trace = state->pass.trace;
    void *worker = walk->workers[__atomic_fetch_add(&state->started, 1, __ATOMIC_RELAXED)];
    bool follows_threads = timing_is_adjusted(&trace->timing) && walk->worker_count == 1;
    struct decoder_set decoders;

    decoder_set_init(&decoders, trace, follows_threads ? BLOCKS_IN_TURN : BLOCKS_ALONE,
                     walk->options);
    for (struct calls_block block; take_block(state, &block);) {
        struct call_decoder *decoder = decoder_start(&decoders, &block);

        walk->visit(worker, decoder);
        decoder_finish(&decoders, decoder);
    }
    decoder_set_deinit(&decoders);
    return NULL;
}

/* A new thread can queue behind its parent for milliseconds, while another CPU is idle. */
static void move_off_this_cpu(pthread_t thread)
{
    cpu_set_t all, others;

    if (sched_getaffinity(0, sizeof all, &all))
        return;
    others = all;
    CPU_CLR(sched_getcpu(), &others);
    pthread_setaffinity_np(thread, sizeof others, &others);
    pthread_setaffinity_np(thread, sizeof all, &all);
}

void walk_blocks(const struct trace *trace, const struct walk *walk)
{
    struct walk_state state = {walk, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_t helpers[MAX_WORKERS];
    size_t count = 0;

    pass_init(&state.pass, trace, walk->run, walk->threads);
    while (count + 1 < walk->worker_count && !pthread_create(&helpers[count], NULL, work, &state))
        move_off_this_cpu(helpers[count++]);
    work(&state);
    while (count)
        pthread_join(helpers[--count], NULL);
    pass_input_deinit(&state.input);
    pass_deinit(&state.pass);
}
