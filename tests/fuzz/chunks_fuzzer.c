/* Whatever a program does to its pool, the recorder must write a well-formed trace. */
#include <unistd.h>

#include "tests/fuzz/fuzzer.h"
#include "tests/support/memory_trace.h"
#include "tests/support/plain_pool.h"
#include "tests/support/pool_steps.h"

enum { MOST_STEPS = 512 };

/* The recorder looks at the processes and files that the pool names: keep it to this process. */
static void confine(struct plain_pool *plain)
{
    for (uint32_t index = LARGE_CHUNKS; index < LARGE_CHUNKS + plain->chunks; index++) {
        struct request *request = pool_chunk(plain->pool, index);
        struct chunk *chunk = pool_chunk(plain->pool, index);

        if (plain->pool->states[index] == CHUNK_REQUEST) {
            request->pid = getpid();
            request->path[0] = '\0';
        }
        if (chunk->origin.pid > 0)
            chunk->origin.pid = getpid();
    }
}

static void scribble(void *memory, size_t size, const struct pool_step *step)
{
    memcpy((char *)memory + step->detail * sizeof step->value % size, &step->value,
           sizeof step->value);
}

static void take_step(struct plain_pool *plain, const struct pool_step *step)
{
    uint32_t thread = step->target % PLAIN_THREADS;
    uint32_t chunk = LARGE_CHUNKS + step->target % MAX(plain->chunks, 1);
    struct pool *pool = plain->pool;

    switch (plain->chunks ? step->action % POOL_ACTIONS : ACTION_RECORD) {
    case ACTION_RECORD:
        plain_pool_record(plain, thread, step->kind, step->detail, step->value);
        break;
    case ACTION_ROUND:
        confine(plain);
        drain_round(&plain->recorder->drain, false);
        break;
    case ACTION_END_CHUNK:
        plain_pool_end_chunk(plain, thread);
        break;
    case ACTION_SCRIBBLE_CHUNK:
        scribble(pool_chunk(pool, chunk), SMALL_CHUNK_SIZE, step);
        break;
    case ACTION_SCRIBBLE_STATE:
        pool->states[chunk] = step->value;
        break;
    case ACTION_SCRIBBLE_PROBE:
        scribble(&pool->probes[step->target], sizeof(struct probe), step);
        break;
    default:
        scribble(pool, offsetof(struct pool, states), step);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct plain_pool plain;
    struct pool_step step;
    struct trace trace;
    struct error error;
    events_t events;
    bytes_t file;
    bool opened;

    plain_pool_init(&plain);
    for (size_t i = 0; i < MIN(size / sizeof step, MOST_STEPS); i++)
        take_step(&plain, memcpy(&step, data + i * sizeof step, sizeof step));
    confine(&plain);
    file = plain_pool_finish(&plain);

    opened = memory_trace_open(&trace, file.items, file.count, &error);
    assert(opened);
    events = read_events(&trace, IN_THREAD_ORDER);
    assert(!trace.damage.places && !trace_is_cut_short(&trace));
    array_free(&events);
    array_free(&file);
    trace_close(&trace);
    return 0;
}
