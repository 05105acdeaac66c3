/* The runtime's side of the pool: chunks, waiting and questions. */
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <time.h>

#include "libmcount/transport/transport.h"

#include "libmcount/abi/untraced.h"

enum {
    /* With this many chunks waiting, the recorder is behind and more memory will not help. */
    SMALL_BACKLOG = SMALL_CHUNKS / 4,
    /* The round under way, one that finds the dead threads, and one to spare. */
    ROUNDS_TO_COLLECT = 3,
    TIMEOUT_MS = 50,
    MOST_TIMEOUT_MS = 2000,
    /* Large chunks only make recording faster, so they take little of a limited address space. */
    ADDRESS_SPACE_SHARE = 128,
};

uint64_t pool_ticks(void)
{
    return runtime.settings.use_counter ? arch_ticks() : clock_now_ns();
}

uint32_t pool_new_id(void)
{
    /* Never 0 or all ones, which mean "none", whatever the program did to the counter. */
    return shared_add(&runtime.pool->last_id, 1) % INT32_MAX + 1;
}

void note_untraced(enum untraced_cause cause, const char *path)
{
    if (runtime.pool)
        pool_note_untraced(runtime.pool, cause, path);
}

void pool_count_loss(enum loss_cause cause, uint64_t records)
{
    shared_add(&runtime.pool->lost[cause], records);
}

void pool_note_generated(uintptr_t start, size_t size)
{
    struct generated_range *range;

    if (!runtime.pool)
        return;
    range =
        &runtime.pool->generated[shared_add(&runtime.pool->generated_count, 1) % GENERATED_RANGES];
    /* Empty in between, as the recorder may be reading it. */
    shared_store(&range->size, 0);
    shared_store(&range->start, start);
    shared_store(&range->size, size);
}

bool pool_recorder_alive(void)
{
    if (shared_load(&runtime.pool->recorder_alive) != (uint32_t)runtime.settings.recorder_pid)
        runtime_detach();
    return runtime.phase == PHASE_RECORDING;
}

void pool_ring_doorbell(void)
{
    shared_add(&runtime.pool->doorbell, 1);
    SYSCALL(futex, &runtime.pool->doorbell, FUTEX_WAKE, 1);
}

/* The timeout lets the caller notice a recorder that has died. */
static void wait_while(uint32_t *word, uint32_t value, long milliseconds)
{
    struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000};

    SYSCALL(futex, word, FUTEX_WAIT, value, &timeout);
}

static void *chunk_at(uint32_t index)
{
    return index < LARGE_CHUNKS ? (void *)lazy_item(&pool_arrays.large, index)
                                : (void *)lazy_item(&pool_arrays.small, index - LARGE_CHUNKS);
}

static bool can_map(uint32_t index)
{
    static uint32_t most_large_mapped;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    if (index < LARGE_CHUNKS && index > shared_load(&most_large_mapped)) {
        SYSCALL(prlimit64, 0, RLIMIT_AS, NULL, &limit);
        if ((uint64_t)index * LARGE_CHUNK_SIZE > limit.rlim_cur / ADDRESS_SPACE_SHARE ||
            !chunk_at(index))
            return false;
        shared_store(&most_large_mapped, index);
    }
    return chunk_at(index);
}

/* Takes the lowest free chunk, which keeps the memory in use small and warm. */
static int claim_between(int first, int end, int backlog)
{
    uint32_t *states = runtime.pool->states;
    uint32_t most_full = first ? 0 : shared_load(&runtime.pool->most_full);
    int full = 0;

    for (int index = first; index < end; index++) {
        uint32_t state = shared_load(&states[index]);

        /* A chunk that the recorder has yet to read will be free soon. */
        if (state == CHUNK_FREE && !can_map(index))
            return full ? POOL_CONGESTED : POOL_EXHAUSTED;
        if (state == CHUNK_FREE && shared_replace(&states[index], CHUNK_FREE, CHUNK_CLAIMED))
            return index;
        if (state == CHUNK_FULL && ++full == backlog && first == LARGE_CHUNKS)
            break;
        if (state == CHUNK_FULL && (uint32_t)full == most_full)
            return POOL_CONGESTED;
    }
    return full >= backlog ? POOL_CONGESTED : POOL_EXHAUSTED;
}

int pool_claim(bool large)
{
    int index = large ? claim_between(0, LARGE_CHUNKS, runtime.settings.backlog) : POOL_EXHAUSTED;

    return index == POOL_EXHAUSTED ? claim_between(LARGE_CHUNKS, CHUNKS, SMALL_BACKLOG) : index;
}

/* A forked child has none of the pool's pages mapped. */
struct chunk *pool_prepare_chunk(uint32_t index)
{
    static LAZY_ARRAY(uint32_t) prepared_in;
    uint32_t *image = lazy_item(&prepared_in, index);

    if (image && *image != ftr_process.image) {
        SYSCALL(madvise, chunk_at(index), chunk_size(index), MADV_POPULATE_WRITE);
        *image = ftr_process.image;
    }
    return chunk_at(index);
}

void pool_hand_over(uint32_t index)
{
    const struct rseq *rseq = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

    shared_store(&runtime.pool->busy_cpu, rseq->cpu_id + 1);
    /* A full barrier: a recorder that falls asleep now either sees the chunk or is seen asleep. */
    shared_swap(&runtime.pool->states[index], CHUNK_FULL);
    if (shared_load(&runtime.pool->recorder_asleep) &&
        shared_swap(&runtime.pool->recorder_asleep, 0))
        pool_ring_doorbell();
}

void pool_wait(bool starved)
{
    struct pool *pool = runtime.pool;
    /* Read before the doorbell rings, so that a round which ends at once is not slept through. */
    uint32_t round = shared_load(&pool->rounds), others;

    if (starved)
        shared_store(&pool->starved, 1);
    others = shared_add(&pool->waiting, 1) - 1;
    if (!others || shared_load(&pool->recorder_asleep))
        pool_ring_doorbell();
    /* Thousands of threads that kept looking would leave the recorder no CPU. */
    wait_while(&pool->rounds, round,
               TIMEOUT_MS + (others < MOST_TIMEOUT_MS ? others : MOST_TIMEOUT_MS));
    shared_add(&pool->waiting, -1);
    pool_recorder_alive();
}

bool pool_has_been_collected(uint32_t since_round)
{
    return pool_rounds() - since_round >= ROUNDS_TO_COLLECT;
}

uint32_t pool_rounds(void)
{
    return shared_load(&runtime.pool->rounds);
}

/* Gives the index of a chunk that has a request, or a negative number. */
static int start_request(enum request_kind kind, uintptr_t address)
{
    uint32_t round = pool_rounds();
    struct request *request;
    int index = POOL_EXHAUSTED;

    /* The recorder's backlog is no reason to wait: a request is not part of it. */
    while (pool_recorder_alive() && (index = claim_between(LARGE_CHUNKS, CHUNKS, CHUNKS)) < 0 &&
           !pool_has_been_collected(round))
        pool_wait(true);
    if (index < 0)
        return index;
    request = chunk_at(index);
    request->kind = kind;
    request->pid = origin_pid_for_recorder();
    request->parent_pid = request->pid == SYSCALL(getpid) ? SYSCALL(getppid) : 0;
    request->address = address;
    request->binary = 0;
    request->program = runtime.first_image;
    return index;
}

/* Waits for the answer, copies a part of it, and frees the chunk. */
static bool finish_request(int index, void *to, const void *part, size_t size)
{
    uint32_t *state = &runtime.pool->states[index];

    shared_store(state, CHUNK_REQUEST);
    pool_ring_doorbell();
    while (shared_load(state) == CHUNK_REQUEST && pool_recorder_alive())
        wait_while(state, CHUNK_REQUEST, TIMEOUT_MS);
    if (shared_load(state) != CHUNK_ANSWERED)
        return false;
    copy_bytes(to, part, size);
    shared_replace(state, CHUNK_ANSWERED, CHUNK_FREE);
    return true;
}

uint32_t pool_ask(enum request_kind kind, const char *path, uintptr_t address)
{
    int index = start_request(kind, address);
    struct request *request = index < 0 ? NULL : chunk_at(index);
    uint32_t binary = 0;

    if (!request)
        return 0;
    text_append(request->path, text_length(path) < sizeof request->path ? path : "?");
    copy_bytes(request->head, (const void *)address, address ? sizeof request->head : 0);
    finish_request(index, &binary, &request->binary, sizeof binary);
    return binary < MAX_BINARIES ? binary : 0;
}

bool pool_exchange(enum request_kind kind, void *data, size_t size)
{
    int index = start_request(kind, 0);
    struct request *request = index < 0 ? NULL : chunk_at(index);

    if (!request)
        return false;
    copy_bytes(request->data, data, size);
    return finish_request(index, data, request->data, size);
}

void pool_tell_delay(uint64_t since_ns)
{
    const uint64_t notable_ns = 1000000;
    uint64_t delay_ns = clock_now_ns() - since_ns;

    if (delay_ns >= notable_ns)
        pool_exchange(REQUEST_TELL_DELAY, &delay_ns, sizeof delay_ns);
}
