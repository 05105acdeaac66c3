#include "utils/trace/read/walk.h"

#include <pthread.h>

#include "utils/base/cpus.h"

/* Each worker has a row for every function, which must be set up and merged. */
enum { BYTES_WORTH_A_WORKER = 128 << 10, BYTES_WORTH_A_ROW = 32 };

struct shared {
    struct trace *trace;
    const struct walk *walk;
    pthread_mutex_t lock;
    struct scanner scanner;
    size_t started;
};

size_t walk_worker_count(const struct trace *trace)
{
    size_t worth_one = BYTES_WORTH_A_WORKER + BYTES_WORTH_A_ROW * trace->functions.count;

    if (lens_is_active(&trace->lens) &&
        (lens_has_range(&trace->lens) || !compensates_by_block(trace) || trace->damage.places))
        return 1;
    return MIN(MIN(usable_cpus(), MAX_WORKERS), trace->size / worth_one + 1);
}

/* Reports on the block just done, and takes the next. */
static bool exchange(struct shared *shared, bool malformed, struct calls_block *calls)
{
    bool found;

    pthread_mutex_lock(&shared->lock);
    if (malformed)
        damage_add(&shared->trace->damage, calls->block.offset);
    do
        found = trace_next_calls(shared->trace, &shared->scanner, calls);
    while (found && shared->walk->run != EVERY_RUN && calls->block.run != shared->walk->run);
    pthread_mutex_unlock(&shared->lock);
    return found;
}

static void destroy_decoder(struct call_decoder *decoder)
{
    decoder_deinit(decoder);
    free(decoder);
}

static void *work(void *argument)
{
    struct shared *shared = argument;
    void *worker = shared->walk->workers[__atomic_fetch_add(&shared->started, 1, __ATOMIC_RELAXED)];
    ZSTD_DCtx *decompressor = allocated(ZSTD_createDCtx());
    const struct trace *trace = shared->trace;
    bool gives_parts = lens_is_active(&trace->lens) && shared->walk->worker_count > 1;
    bool by_thread = lens_is_active(&trace->lens) && !gives_parts, malformed = false;
    AUTO_FREE uint64_t *debts =
        trace->lens.compensate ? allocate(trace->functions.count, sizeof *debts) : NULL;
    struct map decoders = {0};
    struct calls_block calls = {0};

    while (exchange(shared, malformed, &calls)) {
        uint32_t key = by_thread ? calls.thread : 0;
        struct call_decoder *decoder = map_get(&decoders, key);

        if (!decoder)
            map_put(&decoders, key, decoder = allocate(1, sizeof *decoder));
        decoder->gives_parts = gives_parts;
        decoder->own_debts = debts;
        decoder_load(decoder, decompressor, shared->trace, &calls);
        shared->walk->visit(worker, decoder, &calls);
        malformed = decoder->malformed;
        if (by_thread && calls.is_last)
            destroy_decoder(map_remove(&decoders, key));
    }
    for (struct call_decoder *decoder; (decoder = map_pop(&decoders));)
        destroy_decoder(decoder);
    ZSTD_freeDCtx(decompressor);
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

void walk_blocks(struct trace *trace, const struct walk *walk)
{
    struct shared shared = {trace, walk, PTHREAD_MUTEX_INITIALIZER, trace_scan(trace), 0};
    pthread_t helpers[MAX_WORKERS];
    size_t count = 0;

    while (count + 1 < walk->worker_count && !pthread_create(&helpers[count], NULL, work, &shared))
        move_off_this_cpu(helpers[count++]);
    work(&shared);
    while (count)
        pthread_join(helpers[--count], NULL);
}
