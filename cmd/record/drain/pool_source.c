#include "cmd/record/drain/pool_source.h"

#include <limits.h>

#include "cmd/record/patch/jit.h"
#include "cmd/record/values/events.h"

enum { CHUNKS_AT_ONCE = 128 };
_Static_assert(CHUNKS % CHUNKS_AT_ONCE == 0 && CHUNK_FREE == 0, "for skip_free");

static void release(struct chunk_source *source, const struct queued_chunk *chunk)
{
    struct pool_source *own = (struct pool_source *)source;
    size_t index = chunk->state - own->pool->states;

    /* By this a thread whose id has come back sees that the chunk is no longer its own. */
    chunk->chunk->origin.id = 0;
    shared_store(&own->pool->states[index], CHUNK_FREE);
    own->is_queued[index] = false;
    own->freed++;
}

const struct chunk_source pool_source_methods = {.release = release};

static bool queue_chunk(struct pool_source *source, uint32_t index)
{
    struct chunk *shared = pool_chunk(source->pool, index), header;

    memcpy(&header, shared, sizeof header);
    if (!header.origin.id || header.origin.pid <= 0 || header.origin.tid <= 0 ||
        header.used > chunk_size(index))
        return false;
    stream_add_chunk(streams_get(source->streams, &header.origin),
                     (struct queued_chunk){shared, &source->pool->states[index], chunk_size(index),
                                           header.sequence, &source->source});
    return source->is_queued[index] = true;
}

static uint32_t answer_about_files(const struct pool_source *source, const struct request *request)
{
    uint32_t binary = binaries_answer(source->binaries, request);
    struct resources *resources = source->streams->resources;

    if (binary && resources && resources->request->locks)
        variables_add_module(&resources->variables, request->program, request->address,
                             binaries_get(source->binaries, binary));
    return binary;
}

/* Hands the question to the part that knows the answer. */
static void answer(const struct pool_source *source, uint32_t index)
{
    struct request *shared = pool_chunk(source->pool, index), request;
    union {
        uint32_t probe;
        uint32_t is_edited;
        uint64_t delay_ns;
        struct patch_request patch;
        struct caller_request call;
        struct step_request step;
        struct python_cost python_cost;
        struct watch_request watch;
    } data;
    struct probe_target callee;

    /* A copy, as the program could change the original after it has been checked. */
    memcpy(&request, shared, sizeof request);
    memcpy(&data, request.data, sizeof data);
    request.path[sizeof request.path - 1] = '\0';
    members_note(&source->session->members, request.pid);
    streams_add_process(source->streams, request.pid, request.parent_pid);
    if (request.kind == REQUEST_PLAN && source->plans) {
        plans_answer(source->plans, data.probe);
    } else if (request.kind == REQUEST_TELL_DELAY) {
        streams_share_delay(source->streams, request.pid, data.delay_ns);
    } else if (request.kind == REQUEST_SOCKET) {
        session_listen_in_folder(source->session);
    } else if (request.kind == REQUEST_PATCH) {
        patcher_answer(source->patcher, &data.patch, source->pool);
    } else if (request.kind == REQUEST_EDIT) {
        data.is_edited = source->injector && injector_edit(source->injector);
    } else if (request.kind == REQUEST_CALLER) {
        callee = probes_target(source->probes, data.call.probe);
        data.call.is_left_alone = jit_leaves_alone(source->patcher, &data.call, &callee);
    } else if (request.kind == REQUEST_STEP && source->steps) {
        step_finder_answer(source->steps, &data.step);
    } else if (request.kind == REQUEST_WATCHED && source->plans) {
        events_answer_watch(source->plans->values, &data.watch);
    } else if (request.kind == REQUEST_PYTHON_COST) {
        calibration_write_python(&source->streams->calibration, source->streams->writer,
                                 source->streams->timebase, &data.python_cost);
    } else {
        shared->binary = answer_about_files(source, &request);
    }
    memcpy(shared->data, &data, sizeof data);
    shared_store(&source->pool->states[index], CHUNK_ANSWERED);
    futex_wake(&source->pool->states[index], INT_MAX);
}

/* The first chunk from `index` on that may be in use, or CHUNKS. Nearly all are free. */
static uint32_t skip_free(const struct pool *pool, uint32_t index)
{
    static const uint32_t all_free[CHUNKS_AT_ONCE] = {CHUNK_FREE};

    while (index < CHUNKS && index % CHUNKS_AT_ONCE == 0 &&
           memcmp(&pool->states[index], all_free, sizeof all_free) == 0)
        index += CHUNKS_AT_ONCE;
    return index;
}

void pool_source_answer(struct pool_source *source)
{
    uint32_t doorbell = shared_load(&source->pool->doorbell);

    if (doorbell == source->doorbell)
        return;
    source->doorbell = doorbell;
    for (uint32_t index = LARGE_CHUNKS; index < CHUNKS; index = skip_free(source->pool, index + 1))
        if (shared_load(&source->pool->states[index]) == CHUNK_REQUEST && !source->is_queued[index])
            answer(source, index);
}

void pool_source_scan(struct pool_source *source)
{
    struct pool *pool = source->pool;

    for (uint32_t index = 0; index < CHUNKS; index = skip_free(pool, index + 1)) {
        uint32_t state = shared_load(&pool->states[index]);

        if (state <= CHUNK_CLAIMED || state == CHUNK_ANSWERED || source->is_queued[index])
            continue;
        if (state == CHUNK_REQUEST) {
            answer(source, index);
        } else if (state > CHUNK_ANSWERED || !queue_chunk(source, index)) {
            source->losses->is_damaged = true;
            shared_store(&pool->states[index], CHUNK_FREE);
        }
    }
}
