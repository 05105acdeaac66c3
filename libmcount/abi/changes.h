/*
 * The one channel by which the recorder changes what a running program records.
 *
 * The recorder states how things should be, not what to do. So a change is undone by stating the
 * old value again, and a process that starts or looks late needs no history:
 *
 *     plans[probe]    the offset of the probe's plan, or 0 for none; and PLAN_MUTED, or not
 *     tracing         on, off, or finished for good
 *     cuts            how often the recorder has ended all open calls, whose exits it then ignores
 *     filter_changes  how often it has replaced the filters, in `settings` and in the plans
 *
 * Then it publishes them, by raising the pool's `changes`. A process looks at that count when a
 * thread needs a new chunk or site, at a hook while tracing is off, at a call of ftr.h, and at a
 * signal of --signal. A process that gets such a signal states `tracing` for all.
 *
 * The recorder can also put a *notice* in every chunk. The chunk then looks full to the hooks, so
 * its thread looks before its next record.
 *
 * None of that reaches a process whose hooks are out as tracing is off. It says so in `idle`, and
 * `ftr control` has the injector wake it. For --signal, each process that has had a traced call,
 * and still has the runtime's handler for the wake signal, says so in `listeners`. The recorder
 * sends that signal to them after each switch, and while it does, the process cannot drop the
 * handler.
 *
 * A plan's bytes never change once they are stated, as a thread may still be reading them.
 */
#ifndef FTR_LIBMCOUNT_ABI_CHANGES_H
#define FTR_LIBMCOUNT_ABI_CHANGES_H

#include "libmcount/abi/pool.h"

/* What to do at a probe besides recording it. `program_size` bytes follow it. */
struct plan {
    uint64_t limit_ticks;
    uint16_t actions;
    uint16_t payload_size; /* the most that its parts can need */
    uint32_t program_size;
    uint32_t every;
    uint16_t count; /* which of the pool's call_counts */
    uint16_t levels;
};

/* Beside the offset in an item of `plans`. Without PLAN_MADE, the runtime may ask for the rest. */
enum { PLAN_MADE = 1, PLAN_MUTED = 2, PLAN_INLINED = 4 };

enum { NOTICE_GIVEN = 1 << 30 };
/* In place of a pid in `idle`: several share the slot. Slot 0 is for other pid namespaces. */
enum { IDLE_MANY = -1 };

enum tracing { TRACING_ON, TRACING_OFF, TRACING_FINISHED };

/* The bits of an item of `listeners`. The last tells the recorder's signal from a user's. */
enum { LISTENING = 1, BEING_WOKEN = 2, WAKE_IS_PENDING = 4 };

static inline void pool_state_plan(struct pool *pool, uint32_t probe, uint32_t offset_and_muting)
{
    shared_store(&pool->plans[probe], offset_and_muting | PLAN_MADE);
}

static inline void pool_publish_changes(struct pool *pool)
{
    shared_add(&pool->changes, 1);
}

/* What a stray write of the program's leaves there counts as on, which loses no calls. */
static inline enum tracing tracing_of(uint64_t word)
{
    return (uint16_t)word <= TRACING_FINISHED ? (uint16_t)word : TRACING_ON;
}

/* The process that has stated it, which needs no waking; 0 for the recorder. */
static inline int32_t tracing_stated_by(uint64_t word)
{
    return word >> 32;
}

/* The word also counts the statements, so that each overrides what a trigger has switched since. */
static inline void pool_state_tracing(struct pool *pool, enum tracing tracing, int32_t pid)
{
    uint64_t old;

    do
        old = shared_load(&pool->tracing);
    while (tracing_of(old) != TRACING_FINISHED &&
           !shared_replace(&pool->tracing, old,
                           (uint64_t)pid << 32 | (((uint32_t)old | UINT16_MAX) + 1 + tracing)));
    pool_publish_changes(pool);
}

static inline size_t idle_slot(int32_t pid)
{
    return pid ? 1 + pid % (IDLE_SLOTS - 1) : 0;
}

/* With a full barrier, so that either the process sees a switch or the recorder sees this. */
static inline void pool_note_idle(struct pool *pool, int32_t pid)
{
    int32_t *slot = &pool->idle[idle_slot(pid)];

    if (!pid || (!shared_replace(slot, 0, pid) && shared_load(slot) != pid))
        shared_swap(slot, IDLE_MANY);
}

static inline void pool_note_not_idle(struct pool *pool, int32_t pid)
{
    shared_replace(&pool->idle[idle_slot(pid)], pid, 0);
}

static inline bool pool_may_be_idle(const struct pool *pool, int32_t pid)
{
    int32_t noted = shared_load(&pool->idle[idle_slot(pid)]);

    return noted == IDLE_MANY || (pid && noted == pid);
}

/* --duration stands still from any process's switch off, until any is seen to be on. */
static inline void pool_note_switch(struct pool *pool, bool on, uint64_t now_ns)
{
    uint64_t since_ns = shared_load(&pool->off_since_ns);

    if (!on) {
        shared_replace(&pool->off_since_ns, 0, now_ns);
    } else if (since_ns && since_ns <= now_ns) {
        /* Added first, as the recorder had better see too much for a moment than too little. */
        shared_add(&pool->off_ns, now_ns - since_ns);
        if (!shared_replace(&pool->off_since_ns, since_ns, 0))
            shared_add(&pool->off_ns, since_ns - now_ns);
    }
}

static inline uint64_t pool_time_off_ns(const struct pool *pool, uint64_t now_ns)
{
    uint64_t since_ns = shared_load(&pool->off_since_ns);

    return shared_load(&pool->off_ns) + (since_ns && since_ns < now_ns ? now_ns - since_ns : 0);
}

#endif
