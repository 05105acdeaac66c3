#include "tests/support/plain_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/memory_trace.h"
#include "utils/base/units.h"

#define MAPPING_SIZE (sizeof(struct pool) + _Alignof(struct pool))

void plain_pool_init(struct plain_pool *plain)
{
    char *mapping = mmap(NULL, MAPPING_SIZE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    struct pool *pool;

    if (mapping == MAP_FAILED)
        abort();
    pool = (struct pool *)(mapping + -(uintptr_t)mapping % _Alignof(struct pool));
    *plain = (struct plain_pool){.mapping = mapping, .pool = pool};
    pool->settings = (struct pool_settings){.magic = POOL_MAGIC, .recorder_pid = getpid()};
    pool->recorder_alive = getpid();
    pool->last_probe = PLAIN_PROBES;
    for (uint32_t id = 1; id <= PLAIN_PROBES; id++)
        pool->probes[id].offset = id;
    plain->options.patching.no_library_calls = plain->options.no_sched = true;
    /* With a `file_listener` other than -1, it opens no socket. */
    plain->session =
        (struct session){.pool = pool, .settings = pool->settings, .file_listener = -2};
    plain->recorder = recorder_create(&plain->options, &plain->session, &plain->destination, NULL);
    memory_writer_init(&plain->recorder->writer);
}

bytes_t plain_pool_finish(struct plain_pool *plain)
{
    bytes_t file;

    drain_finish(&plain->recorder->drain);
    file = memory_writer_finish(&plain->recorder->writer);
    recorder_destroy(plain->recorder);
    munmap(plain->mapping, MAPPING_SIZE);
    return file;
}

void plain_pool_end_chunk(struct plain_pool *plain, uint32_t thread)
{
    if (plain->threads[thread].chunk)
        plain->pool->states[plain->threads[thread].chunk] = CHUNK_FULL;
    plain->threads[thread].chunk = 0;
}

static void start_chunk(struct plain_pool *plain, uint32_t thread)
{
    uint32_t index = LARGE_CHUNKS + plain->chunks++;
    struct chunk *chunk;

    if (index == CHUNKS)
        abort();
    chunk = pool_chunk(plain->pool, index);
    chunk->used = sizeof *chunk;
    chunk->sequence = plain->threads[thread].sequence++;
    /* Foreign, so that the recorder does not ask the kernel whether the thread exists. */
    chunk->origin = (struct stream_origin){.id = 1 + thread,
                                           .image = 1,
                                           .pid = getpid(),
                                           .tid = 1 + thread,
                                           .foreign = true,
                                           .stack_low = plain_stack_top(thread) - PLAIN_STACK_SIZE,
                                           .stack_high = plain_stack_top(thread)};
    plain->pool->states[index] = CHUNK_ACTIVE;
    plain->threads[thread].chunk = index;
}

void plain_pool_record(struct plain_pool *plain, uint32_t thread, uint32_t kind, uint32_t detail,
                       uint64_t value)
{
    struct chunk *chunk = pool_chunk(plain->pool, plain->threads[thread].chunk);

    if (chunk->used < sizeof *chunk || chunk->used > SMALL_CHUNK_SIZE - RECORD_SIZE)
        plain_pool_end_chunk(plain, thread);
    if (!plain->threads[thread].chunk)
        start_chunk(plain, thread);
    chunk = pool_chunk(plain->pool, plain->threads[thread].chunk);
    chunk->records[(chunk->used - sizeof *chunk) / RECORD_SIZE] =
        record_make(clock_ns(CLOCK_MONOTONIC), value, record_tag(kind, detail));
    chunk->used += RECORD_SIZE;
}
