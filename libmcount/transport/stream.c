/* The slow way to append a record: it starts streams, changes chunks, waits and counts losses. */
#include <sys/prctl.h>
#include <sys/rseq.h>

#include "libmcount/abi/ring.h"
#include "libmcount/transport/thread.h"

enum { MAX_SHARERS = 64, DROPS_PER_RETRY = 64 };

/* `size` bytes of whole records go in front of the one that the rest describes. */
struct pending_record {
    uint64_t ticks; /* 0 for now */
    uint32_t tag;
    uintptr_t value;
    const struct record *data;
    size_t size;
};

__thread struct hook_writer ftr_writer = {.epoch = NO_EPOCH};
/* The streams of children made by vfork, or by clone without a TLS of their own. */
static struct stream_writer sharers[MAX_SHARERS];

/* A thread usually gets its name after its first call. */
void stream_refresh_name(void)
{
    if (runtime.phase != PHASE_RECORDING || !this_thread)
        return;
    with_guard()
        if (this_thread->stream.chunk && this_thread->stream.origin.image == ftr_process.image &&
            this_thread->stream.origin.tid == SYSCALL(gettid))
            SYSCALL(prctl, PR_GET_NAME, this_thread->stream.chunk->origin.name);
}

void streams_start_rings(void)
{
    if (!runtime.settings.ring_chunks || !runtime.settings.ring_space ||
        pool_size(&runtime.settings) != runtime.pool_size)
        return;
    if (this_thread && this_thread->stream.chunk)
        pool_hand_over(this_thread->stream.index);
    if (this_thread)
        this_thread->stream = (struct stream_writer){0};
    ftr_writer.epoch = NO_EPOCH;
    runtime.uses_rings = true;
}

static void start_stream(struct stream_writer *stream, int tid)
{
    *stream = (struct stream_writer){0};
    origin_describe(&stream->origin, tid);
    if (!runtime.uses_rings)
        stream->origin.fork_id = this_thread->fork_id;
    else if (this_thread->fork_id)
        stream->ring.inherited = this_thread->fork_calls;
}

/* A thread id can come back, but by then the recorder has taken the dead thread's chunk away. */
static bool is_current(const struct stream_writer *stream, int tid)
{
    return stream->origin.tid == tid && stream->origin.image == origin_image() &&
           (!stream->chunk || shared_load(&stream->chunk->origin.id) == stream->origin.id);
}

static bool is_over(const struct stream_writer *sharer)
{
    return sharer->origin.image != origin_image() || SYSCALL(kill, sharer->origin.tid, 0) == -ESRCH;
}

static struct stream_writer *sharer_stream(int tid)
{
    struct stream_writer *found = NULL;

    with_lock(tables) {
        for (int i = 0; i < MAX_SHARERS && !found; i++)
            if (is_current(&sharers[i], tid))
                found = &sharers[i];
        for (int i = 0; i < MAX_SHARERS && !found; i++)
            if (sharers[i].origin.tid == tid || is_over(&sharers[i]))
                start_stream(found = &sharers[i], tid);
    }
    return found;
}

struct stream_writer *current_stream(void)
{
    int tid = SYSCALL(gettid);

    if (!thread_claim())
        return NULL;
    /* A new thread, or the first record since a fork, when the old chunk is the parent's. */
    if (this_thread->stream.origin.image != origin_image()) {
        start_stream(&this_thread->stream, tid);
        this_thread->fork_id = 0;
        this_thread->sharers = 0;
    }
    return this_thread->stream.origin.tid == tid ? &this_thread->stream : sharer_stream(tid);
}

static uint32_t chunk_limit(const struct stream_writer *stream)
{
    return chunk_size(stream->index) - RECORD_SIZE + 1;
}

static bool put(struct stream_writer *stream, struct pending_record what)
{
    uint32_t used = shared_load(&stream->chunk->used);
    char *place = (char *)stream->chunk + used;

    if (used + what.size >= chunk_limit(stream) || used % RECORD_SIZE)
        return false;
    copy_bytes(place, what.data, what.size);
    *(struct record *)(place + what.size) =
        record_make(what.ticks ? what.ticks : pool_ticks(), what.value, what.tag);
    /* The recorder reads up to `used` at any moment, so this store comes last. */
    shared_store(&stream->chunk->used, used + what.size + RECORD_SIZE);
    return true;
}

static void explain_delay(struct stream_writer *stream)
{
    uint64_t now = pool_ticks();

    if (stream->lost)
        put(stream, (struct pending_record){now, RECORD_LOST, stream->lost, NULL, 0});
    else if (stream->stalled_since)
        put(stream,
            (struct pending_record){now, RECORD_STALL, now - stream->stalled_since, NULL, 0});
    if (stream->stalled_since)
        this_thread->stalled_ticks += now - stream->stalled_since;
    stream->lost = stream->stalled_since = 0;
}

/* These two return 0, or why there is no chunk. */
static int open_ring_chunk(struct stream_writer *stream)
{
    if (ring_must_wait(&stream->ring))
        return POOL_CONGESTED;
    SYSCALL(prctl, PR_GET_NAME, stream->origin.name);
    stream->chunk = ring_advance(&stream->ring, &stream->origin, stream->chunks_used);
    if (!stream->chunk)
        return POOL_EXHAUSTED;
    stream->chunks_used++;
    explain_delay(stream);
    return 0;
}

static int open_chunk(struct stream_writer *stream)
{
    int index = pool_claim(stream->chunks_used > 0);

    if (index < 0)
        return index;
    if (runtime.settings.counts_calls && !stream->chunks_used)
        stream->counts = pool_claim_row(stream->origin.id);
    stream->index = index;
    stream->chunk = pool_prepare_chunk(index);
    SYSCALL(prctl, PR_GET_NAME, stream->origin.name);
    stream->chunk->origin = stream->origin;
    stream->chunk->sequence = stream->chunks_used++;
    stream->chunk->used = sizeof *stream->chunk;
    explain_delay(stream);
    /* Only now may the recorder look at the header. */
    shared_store(&runtime.pool->states[index], CHUNK_ACTIVE);
    return 0;
}

/* Lets the hooks append by themselves, where the kernel restarts them for this thread. */
static void update_writer(const struct stream_writer *stream)
{
    const struct rseq *rseq = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

    if (stream != &this_thread->stream)
        return;
    ftr_writer.epoch = NO_EPOCH;
    /* A full barrier, as the caller looks for changes next. */
    if (stream->chunk)
        shared_swap(&stream->chunk->notice, 0);
    /* A child on the same TLS would find ftr_writer too, and write to this chunk. */
    if (stream->chunk && stream->epoch && !this_thread->sharers && (int32_t)rseq->cpu_id >= 0)
        ftr_writer = (struct hook_writer){stream->epoch, chunk_limit(stream), stream->chunk};
}

/* Returns 0, or why there is no room. */
static int try_append(struct stream_writer *stream, struct pending_record what)
{
    int shortage;

    if (stream->chunk && put(stream, what))
        return 0;
    /* Even a change of chunk without a wait is the tracer's time, not the program's. */
    if (!stream->stalled_since && !what.ticks)
        stream->stalled_since = pool_ticks();
    if (stream->chunk && !runtime.uses_rings)
        pool_hand_over(stream->index);
    stream->chunk = NULL;
    /* With the recorder gone, the record is not wanted, and is no loss. */
    if (!pool_recorder_alive())
        return 0;
    shortage = runtime.uses_rings ? open_ring_chunk(stream) : open_chunk(stream);
    if (!shortage)
        put(stream, what);
    return shortage;
}

/* What the recorder must know even of a process that records no calls. */
static bool is_kept_while_off(uint8_t kind)
{
    return kind == RECORD_OFF || kind == RECORD_STACK || kind == RECORD_SIGNAL_STACK;
}

/* The slot of the call whose stub an unwinder has taken out, if that has ended by now; else 0. */
static uintptr_t unwinding_take_ended(struct unwinding *unwinding)
{
    uintptr_t slot = (uintptr_t)unwinding->slot;

    /* The handler's first call writes over the return address. A cleanup's calls do not. */
    if (!slot || (arch_is_readable(slot) && *unwinding->slot == stub_site(unwinding->stub)->caller))
        return 0;
    unwinding->slot = NULL;
    return slot;
}

/* These are only hints, so they wait for nothing. */
static void append_unwinding(struct stream_writer *stream, struct unwinding *unwinding)
{
    uint64_t ticks = unwinding->lookup_ticks;
    uintptr_t ended = ticks ? unwinding_take_ended(unwinding) : 0;

    unwinding->lookup_ticks = 0;
    if (ended)
        try_append(stream, (struct pending_record){ticks, RECORD_UNWIND, ended, NULL, 0});
    if (ticks)
        try_append(stream, (struct pending_record){ticks, RECORD_UNWINDER, 0, NULL, 0});
}

static uint32_t epoch_if_set(void)
{
    return shared_load(&ftr_process.epoch) & ~EPOCH_UNSET;
}

uint32_t current_epoch(void)
{
    if (!epoch_if_set() && !ftr_is_off)
        with_lock(tables)
            if (!epoch_if_set() && !ftr_is_off)
                shared_store(&ftr_process.epoch, pool_new_id());
    return epoch_if_set();
}

static int try_append_if_on(struct stream_writer *stream, struct pending_record what)
{
    uint32_t epoch = current_epoch();
    int shortage = 0;

    if (!epoch)
        return is_kept_while_off(what.tag) ? try_append(stream, what) : 0;
    if (stream->epoch && stream->epoch != epoch)
        shortage = try_append(stream, (struct pending_record){.tag = RECORD_RESUME});
    if (shortage)
        return shortage;
    stream->epoch = epoch;
    if (stream == &this_thread->stream)
        append_unwinding(stream, &this_thread->unwinding);
    return try_append(stream, what);
}

static void drop(struct stream_writer *stream, enum loss_cause cause)
{
    stream->loss_cause = cause;
    stream->stalled_since = 0;
    shared_add(&stream->lost, 1);
    pool_count_loss(cause, 1);
}

/* Returns 0 once the record is stored or given up, else what to wait for. */
static int append_or_drop(struct pending_record what, uint32_t first_round)
{
    struct stream_writer *stream = current_stream();
    int shortage;

    if (!stream) {
        pool_count_loss(LOSS_NO_CHUNK, 1);
        return 0;
    }
    shortage = try_append_if_on(stream, what);
    update_writer(stream);
    if (!shortage)
        return 0;
    if (shortage == POOL_CONGESTED && runtime.settings.drop) {
        drop(stream, LOSS_POOL_FULL);
        return 0;
    }
    if (shortage == POOL_EXHAUSTED && (stream->lost || pool_has_been_collected(first_round))) {
        drop(stream, LOSS_NO_CHUNK);
        return 0;
    }
    return shortage;
}

void stream_append(uint64_t ticks, uint32_t tag, uintptr_t value, const struct record *data,
                   size_t size)
{
    uint32_t first_round = pool_rounds();
    int shortage;

    do {
        with_guard()
            shortage =
                append_or_drop((struct pending_record){ticks, tag, value, data, size}, first_round);
        /* Signals stay open during the wait, which may be long. */
        if (shortage) {
            pool_wait(shortage == POOL_EXHAUSTED);
            if (this_thread && !thread_is_tls_sharer())
                this_thread->counting.has_waited = true;
        }
    } while (shortage && runtime.phase == PHASE_RECORDING);
}

/* After a loss most records are dropped at once, as each search for a chunk takes system calls. */
void stream_append_or_skip(uint32_t tag, uintptr_t value, const struct record *data, size_t size)
{
    if (ftr_is_off && !is_kept_while_off(tag))
        return;
    if (this_thread && this_thread->stream.lost % DROPS_PER_RETRY &&
        this_thread->stream.origin.image == ftr_process.image)
        drop(&this_thread->stream, this_thread->stream.loss_cause);
    else
        stream_append(0, tag, value, data, size);
}

void stream_share(void)
{
    if (runtime.phase != PHASE_RECORDING)
        return;
    with_guard() {
        /* Claim the TLS first, or a child that records before this thread does would own it. */
        current_stream();
        if (this_thread)
            shared_add(&this_thread->sharers, 1);
        ftr_writer.epoch = NO_EPOCH;
        if (runtime.settings.counts_calls)
            ftr_filter.counts_epoch = NO_EPOCH;
    }
}

bool thread_is_tls_sharer(void)
{
    return this_thread && this_thread->sharers &&
           this_thread->stream.origin.image == ftr_process.image &&
           this_thread->stream.origin.tid != SYSCALL(gettid);
}

void stream_unshare(void)
{
    if (runtime.phase == PHASE_RECORDING && this_thread && this_thread->sharers)
        shared_add(&this_thread->sharers, -1);
}
