/* The slow way to append a record: it starts streams, changes chunks, waits and counts losses. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/rseq.h>

#include "libmcount/thread.h"

enum { MAX_GUESTS = 64, DROPS_PER_RETRY = 64 };

/* `size` bytes of whole records go in front of the one that the rest describes. */
struct appendage {
    uint64_t ticks; /* 0 for now */
    uint32_t tag;
    uintptr_t value;
    const struct record *data;
    size_t size;
};

__thread struct writer ftr_writer = {.pass = NO_PASS};
/* How many children run on this same TLS. */
static __thread uint32_t guest_count;
/* The streams of children made by vfork, or by clone without a TLS of their own. */
static struct stream guests[MAX_GUESTS];

/* A thread usually gets its name after its first call. */
void stream_refresh_name(void)
{
    struct guard guard;

    if (runtime.phase != PHASE_RECORDING || !this_thread)
        return;
    signals_block(&guard);
    if (this_thread->stream.chunk && this_thread->stream.origin.image == ftr_gate.image &&
        this_thread->stream.origin.tid == SYSCALL(gettid))
        SYSCALL(prctl, PR_GET_NAME, this_thread->stream.chunk->origin.name);
    signals_restore(&guard);
}

void streams_start_rings(void)
{
    if (this_thread && this_thread->stream.chunk)
        pool_hand_over(this_thread->stream.index);
    if (this_thread)
        this_thread->stream = (struct stream){0};
    ftr_writer.pass = NO_PASS;
    runtime.uses_rings = true;
}

static void start_stream(struct stream *stream, int tid)
{
    *stream = (struct stream){0};
    origin_describe(&stream->origin, tid);
    if (!runtime.uses_rings)
        stream->origin.fork_id = this_thread->fork_id;
    else if (this_thread->fork_id)
        stream->ring.inherited = this_thread->fork_place;
}

/* A thread id can come back, but by then the recorder has taken the dead thread's chunk away. */
static bool is_current(const struct stream *stream, int tid)
{
    return stream->origin.tid == tid && stream->origin.image == origin_image() &&
           (!stream->chunk || shared_load(&stream->chunk->origin.id) == stream->origin.id);
}

static bool is_over(const struct stream *guest)
{
    return guest->origin.image != origin_image() || SYSCALL(kill, guest->origin.tid, 0) == -ESRCH;
}

static struct stream *guest_stream(int tid)
{
    struct stream *found = NULL;

    tables_lock();
    for (int i = 0; i < MAX_GUESTS && !found; i++)
        if (is_current(&guests[i], tid))
            found = &guests[i];
    for (int i = 0; i < MAX_GUESTS && !found; i++)
        if (guests[i].origin.tid == tid || is_over(&guests[i]))
            start_stream(found = &guests[i], tid);
    tables_unlock();
    return found;
}

static struct stream *current_stream(void)
{
    int tid = SYSCALL(gettid);

    if (!thread_claim())
        return NULL;
    if (this_thread->stream.origin.image != origin_image()) {
        start_stream(&this_thread->stream, tid);
        this_thread->fork_id = 0;
        guest_count = 0;
    }
    return this_thread->stream.origin.tid == tid ? &this_thread->stream : guest_stream(tid);
}

static uint32_t chunk_limit(const struct stream *stream)
{
    return chunk_size(stream->index) - RECORD_SIZE + 1;
}

static bool put(struct stream *stream, struct appendage what)
{
    uint32_t used = shared_load(&stream->chunk->used);
    char *place = (char *)stream->chunk + used;

    if (used + what.size >= chunk_limit(stream) || used % RECORD_SIZE)
        return false;
    copy_bytes(place, what.data, what.size);
    *(struct record *)(place + what.size) =
        record_make(what.ticks ? what.ticks : pool_ticks(), what.value, what.tag);
    shared_store(&stream->chunk->used, used + what.size + RECORD_SIZE);
    return true;
}

static void explain_delay(struct stream *stream)
{
    uint64_t now = pool_ticks();

    if (stream->lost)
        put(stream, (struct appendage){now, RECORD_LOST, stream->lost, NULL, 0});
    else if (stream->stalled_since)
        put(stream, (struct appendage){now, RECORD_STALL, now - stream->stalled_since, NULL, 0});
    if (stream->stalled_since)
        this_thread->stalled_ticks += now - stream->stalled_since;
    stream->lost = stream->stalled_since = 0;
}

/* These two return 0, or why there is no chunk. */
static int open_ring_chunk(struct stream *stream)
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

static int open_chunk(struct stream *stream)
{
    int index = pool_claim(stream->chunks_used > 0);

    if (index < 0)
        return index;
    stream->index = index;
    stream->chunk = pool_prepare_chunk(index);
    SYSCALL(prctl, PR_GET_NAME, stream->origin.name);
    stream->chunk->origin = stream->origin;
    stream->chunk->sequence = stream->chunks_used++;
    stream->chunk->used = sizeof *stream->chunk;
    explain_delay(stream);
    shared_store(&runtime.pool->states[index], CHUNK_ACTIVE);
    return 0;
}

/* Lets the hooks append by themselves, where the kernel restarts them for this thread. */
static void update_writer(const struct stream *stream)
{
    const struct rseq *rseq = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

    if (stream != &this_thread->stream)
        return;
    ftr_writer.pass = NO_PASS;
    if (stream->chunk && stream->pass && !guest_count && (int32_t)rseq->cpu_id >= 0)
        ftr_writer = (struct writer){stream->pass, chunk_limit(stream), stream->chunk};
}

/* Returns 0, or why there is no room. */
static int try_append(struct stream *stream, struct appendage what)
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
    if (!pool_recorder_alive()) {
        if (shared_load(&runtime.pool->finish_asked))
            sites_mute_all();
        return 0;
    }
    sites_follow_muting();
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

/* These are only hints, so they wait for nothing. */
static void append_unwinding(struct stream *stream, struct unwinding *unwinding)
{
    uint64_t ticks = unwinding->lookup_ticks;
    uintptr_t ended = ticks ? unwinding_take_ended(unwinding) : 0;

    unwinding->lookup_ticks = 0;
    if (ended)
        try_append(stream, (struct appendage){ticks, RECORD_UNWIND, ended, NULL, 0});
    if (ticks)
        try_append(stream, (struct appendage){ticks, RECORD_UNWINDER, 0, NULL, 0});
}

static int try_append_if_on(struct stream *stream, struct appendage what)
{
    uint32_t pass = control_pass();
    int shortage = 0;

    if (!pass)
        return is_kept_while_off(what.tag) ? try_append(stream, what) : 0;
    if (stream->pass && stream->pass != pass)
        shortage = try_append(stream, (struct appendage){.tag = RECORD_RESUME});
    if (shortage)
        return shortage;
    stream->pass = pass;
    if (stream == &this_thread->stream)
        append_unwinding(stream, &this_thread->unwinding);
    return try_append(stream, what);
}

static void drop(struct stream *stream, enum loss_cause cause)
{
    stream->loss_cause = cause;
    stream->stalled_since = 0;
    shared_add(&stream->lost, 1);
    pool_count_loss(cause, 1);
}

/* Returns 0 once the record is stored or given up, else what to wait for. */
static int append_or_drop(struct appendage what, uint32_t first_pass)
{
    struct stream *stream = current_stream();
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
    if (shortage == POOL_EXHAUSTED && (stream->lost || pool_has_been_collected(first_pass))) {
        drop(stream, LOSS_NO_CHUNK);
        return 0;
    }
    return shortage;
}

void stream_append(uint64_t ticks, uint32_t tag, uintptr_t value, const struct record *data,
                   size_t size)
{
    uint32_t first_pass = pool_passes();
    struct guard guard;
    int shortage;

    do {
        signals_block(&guard);
        shortage = append_or_drop((struct appendage){ticks, tag, value, data, size}, first_pass);
        signals_restore(&guard);
        /* Signals stay open during the wait, which may be long. */
        if (shortage) {
            pool_wait(shortage == POOL_EXHAUSTED);
            counters_skip();
        }
    } while (shortage && runtime.phase == PHASE_RECORDING);
}

void ftr_record_slowly_with(uint32_t tag, uintptr_t value, const struct record *data, size_t size)
{
    if (runtime.phase == PHASE_EARLY)
        early_append(tag, value);
    else if (runtime.phase == PHASE_DETACHED || (ftr_is_off && !is_kept_while_off(tag)))
        return;
    else if (this_thread && this_thread->stream.lost % DROPS_PER_RETRY &&
             this_thread->stream.origin.image == ftr_gate.image)
        drop(&this_thread->stream, this_thread->stream.loss_cause);
    else
        stream_append(0, tag, value, data, size);
}

void ftr_record_slowly(uint32_t tag, uintptr_t value)
{
    ftr_record_slowly_with(tag, value, NULL, 0);
}

uint64_t stream_own_ticks(void)
{
    return pool_ticks() - (this_thread ? this_thread->stalled_ticks : 0);
}

void stream_mark(uint32_t tag, uintptr_t value)
{
    if (runtime.phase != PHASE_RECORDING || !sites_exist())
        return;
    if (tag != RECORD_STALL)
        counters_mark(false);
    ftr_record(tag, value);
}

void stream_mark_stall(uint64_t since_ticks)
{
    uint64_t ticks;

    if (runtime.phase != PHASE_RECORDING)
        return;
    ticks = pool_ticks() - since_ticks;
    if (this_thread)
        this_thread->stalled_ticks += ticks;
    stream_mark(RECORD_STALL, ticks);
}

void stream_before_fork(void)
{
    uint32_t id;

    if (runtime.phase != PHASE_RECORDING)
        return;
    id = pool_new_id();
    stream_mark(RECORD_FORK, id);
    if (!this_thread)
        return;
    if (runtime.uses_rings)
        this_thread->fork_place = ring_place(&this_thread->stream.ring);
    this_thread->fork_id = id;
}

void stream_after_fork(void)
{
    if (runtime.phase == PHASE_RECORDING && this_thread)
        this_thread->fork_id = 0;
}

void stream_share(void)
{
    struct guard guard;

    if (runtime.phase != PHASE_RECORDING)
        return;
    signals_block(&guard);
    /* Claim the TLS first, or a child that records before this thread does would own it. */
    current_stream();
    shared_add(&guest_count, 1);
    ftr_writer.pass = NO_PASS;
    signals_restore(&guard);
}

bool stream_is_guest(void)
{
    return guest_count && this_thread && this_thread->stream.origin.image == ftr_gate.image &&
           this_thread->stream.origin.tid != SYSCALL(gettid);
}

void stream_unshare(void)
{
    if (runtime.phase == PHASE_RECORDING && guest_count)
        shared_add(&guest_count, -1);
}
