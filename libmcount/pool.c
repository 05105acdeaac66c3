/* The runtime's side of the pool: chunks, waiting, questions and probes. */
#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

#include "libmcount/runtime.h"

enum {
    /* With this many chunks waiting, the recorder is behind and more memory will not help. */
    SMALL_BACKLOG = SMALL_CHUNKS / 4,
    /* The round under way, one that finds the dead threads, and one to spare. */
    ROUNDS_TO_COLLECT = 3,
    PATIENCE_MS = 50,
    MOST_PATIENCE_MS = 2000,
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

void pool_count_loss(enum loss_cause cause, uint64_t records)
{
    shared_add(&runtime.pool->lost[cause], records);
}

bool pool_recorder_alive(void)
{
    if (shared_load(&runtime.pool->recorder_alive) != (uint32_t)runtime.settings.recorder_pid) {
        runtime.phase = PHASE_DETACHED;
        ftr_is_off = true;
        shared_store(&ftr_gate.pass, 0);
    }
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

/* Takes the lowest free chunk, which keeps the memory in use small and warm. */
static int claim_between(int first, int end, int backlog)
{
    uint32_t *states = runtime.pool->states;
    int full = 0;

    for (int index = first; index < end; index++) {
        uint32_t state = shared_load(&states[index]);

        if (state == CHUNK_FREE && shared_replace(&states[index], CHUNK_FREE, CHUNK_CLAIMED))
            return index;
        if (state == CHUNK_FULL && ++full == backlog && first == LARGE_CHUNKS)
            break;
    }
    return full >= backlog ? POOL_CONGESTED : POOL_EXHAUSTED;
}

int pool_claim(bool large)
{
    int index = large ? claim_between(0, LARGE_CHUNKS, runtime.settings.backlog) : POOL_EXHAUSTED;

    return index == POOL_EXHAUSTED ? claim_between(LARGE_CHUNKS, CHUNKS, SMALL_BACKLOG) : index;
}

/* A forked child has none of the pool's pages mapped. */
void pool_prepare_chunk(uint32_t index)
{
    static uint32_t prepared_in[CHUNKS];

    if (prepared_in[index] != ftr_gate.image)
        SYSCALL(madvise, pool_chunk(runtime.pool, index), chunk_size(index), MADV_POPULATE_WRITE);
    prepared_in[index] = ftr_gate.image;
}

void pool_hand_over(uint32_t index)
{
    shared_swap(&runtime.pool->states[index], CHUNK_FULL);
    if (shared_load(&runtime.pool->recorder_asleep) &&
        shared_swap(&runtime.pool->recorder_asleep, 0))
        pool_ring_doorbell();
}

void pool_wait(bool starved)
{
    struct pool *pool = runtime.pool;
    uint32_t passes = shared_load(&pool->passes), others;

    if (starved)
        shared_store(&pool->starved, 1);
    others = shared_add(&pool->waiting, 1) - 1;
    if (!others || shared_load(&pool->recorder_asleep))
        pool_ring_doorbell();
    /* Thousands of threads that kept looking would leave the recorder no CPU. */
    wait_while(&pool->passes, passes,
               PATIENCE_MS + (others < MOST_PATIENCE_MS ? others : MOST_PATIENCE_MS));
    shared_add(&pool->waiting, -1);
    pool_recorder_alive();
}

bool pool_has_been_collected(uint32_t since_passes)
{
    return pool_passes() - since_passes >= ROUNDS_TO_COLLECT;
}

uint32_t pool_passes(void)
{
    return shared_load(&runtime.pool->passes);
}

static int claim_for_request(void)
{
    uint32_t passes = pool_passes();
    int index;

    /* The recorder's backlog is no reason to wait: a request is not part of it. */
    while ((index = claim_between(LARGE_CHUNKS, CHUNKS, CHUNKS)) < 0 && pool_recorder_alive() &&
           !pool_has_been_collected(passes))
        pool_wait(true);
    return index;
}

static struct request *start_request(enum request_kind kind, int *index)
{
    struct request *request;

    *index = pool_recorder_alive() ? claim_for_request() : POOL_EXHAUSTED;
    if (*index < 0)
        return NULL;
    request = pool_chunk(runtime.pool, *index);
    request->kind = kind;
    request->pid = origin_pid_for_recorder();
    request->parent_pid = request->pid == SYSCALL(getpid) ? SYSCALL(getppid) : 0;
    request->address = 0;
    request->binary = 0;
    return request;
}

static bool await_answer(int index)
{
    uint32_t *state = &runtime.pool->states[index];

    shared_store(state, CHUNK_REQUEST);
    pool_ring_doorbell();
    while (shared_load(state) == CHUNK_REQUEST && pool_recorder_alive())
        wait_while(state, CHUNK_REQUEST, PATIENCE_MS);
    return shared_load(state) == CHUNK_ANSWERED;
}

static void end_request(int index)
{
    shared_replace(&runtime.pool->states[index], CHUNK_ANSWERED, CHUNK_FREE);
}

uint32_t pool_ask(enum request_kind kind, const char *path, uintptr_t address)
{
    int index;
    struct request *request = start_request(kind, &index);
    uint32_t binary;

    if (!request)
        return 0;
    request->address = address;
    text_append(request->path, text_length(path) < sizeof request->path ? path : "?");
    if (address)
        __builtin_memcpy(request->head, (const void *)address, sizeof request->head);
    await_answer(index);
    binary = shared_load(&request->binary);
    end_request(index);
    return binary < MAX_BINARIES ? binary : 0;
}

bool pool_exchange(enum request_kind kind, void *data, size_t size)
{
    int index;
    struct request *request = start_request(kind, &index);
    bool answered;

    if (!request)
        return false;
    copy_bytes(request->data, data, size);
    answered = await_answer(index);
    if (answered)
        copy_bytes(data, request->data, size);
    end_request(index);
    return answered;
}

uint32_t pool_plan_word(uint32_t probe)
{
    uint32_t asked = probe, *word = &runtime.pool->plans[probe % MAX_PROBES];

    if (runtime.settings.asks_for_plans && !(shared_load(word) & PLAN_MADE))
        pool_exchange(REQUEST_PLAN, &asked, sizeof asked);
    return shared_load(word);
}

struct plan pool_plan(uint32_t probe, const unsigned char **program)
{
    uint32_t offset = shared_load(&runtime.pool->plans[probe % MAX_PROBES]) & -PLAN_ALIGNMENT;
    struct plan plan = {0};

    if (offset && offset <= PLAN_SPACE - sizeof plan)
        plan = *(const volatile struct plan *)(runtime.pool->plan_space + offset);
    if (plan.payload_size > MAX_PAYLOAD_SIZE ||
        plan.program_size > PLAN_SPACE - sizeof plan - offset)
        return (struct plan){0};
    *program = runtime.pool->plan_space + offset + sizeof plan;
    return plan;
}

/* Every process stops recording, and the recorder reports the change to this word as damage. */
static void abandon_damaged_pool(void)
{
    shared_store(&runtime.pool->recorder_alive, 0);
    runtime.phase = PHASE_DETACHED;
}

/* Probes are shared, so that a thousand runs of one program need no more of them than one run. */
uint32_t pool_probe(struct probe probe)
{
    const int longest_search = 1 << 16;
    struct pool *pool = runtime.pool;
    /* Neighbours in the code are neighbours in the table, which touches few of its pages. */
    uint32_t bucket = probe.offset / 4 + probe.binary * 0x9e3779b1U + probe.distance % PROBE_FAR;
    uint32_t created = 0;

    for (int step = 1; step < longest_search; bucket += step++) {
        uint32_t *place = &pool->probe_buckets[bucket % PROBE_BUCKETS];
        const struct probe *other;
        uint32_t found;

        if (!shared_load(place)) {
            if (!created)
                created = shared_add(&pool->last_probe, 1);
            if (!created || created >= MAX_PROBES)
                return 0;
            pool->probes[created] = probe;
            if (shared_replace(place, 0, created))
                return created;
        }
        found = shared_load(place);
        if (found >= MAX_PROBES || found > shared_load(&pool->last_probe))
            break;
        other = &pool->probes[found];
        if (other->offset == probe.offset && other->binary == probe.binary &&
            other->distance == probe.distance)
            return other - pool->probes;
    }
    /* The table is at most half full, and names only probes that exist. */
    abandon_damaged_pool();
    return 0;
}
