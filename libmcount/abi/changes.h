/*
 * The one channel by which the recorder changes what a running program records.
 *
 * The recorder states how things should be, not what to do. So a change is undone by stating the
 * old value again, and a process that starts or looks late needs no history:
 *
 *     plans[probe]    the offset of the probe's plan, or 0 for none; and PLAN_MUTED, or not
 *     tracing         on, off, or off with every hook taken out of the code
 *
 * Then it publishes them, by raising the pool's `changes`. A process looks at that count when a
 * thread needs a new chunk or site, at a call of ftr.h, and at a signal of --signal. Nothing else
 * wakes it, so a process that records nothing has to be sent such a signal.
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
};

/* Beside the offset in an item of `plans`. Without PLAN_MADE, the runtime may ask for the rest. */
enum { PLAN_MADE = 1, PLAN_MUTED = 2 };

enum tracing { TRACING_ON, TRACING_OFF, TRACING_HOOKS_OUT };

static inline void pool_state_plan(struct pool *pool, uint32_t probe, uint32_t offset_and_muting)
{
    shared_store(&pool->plans[probe], offset_and_muting | PLAN_MADE);
}

/* The top half counts the statements, so that each overrides what a trigger has switched since. */
static inline void pool_state_tracing(struct pool *pool, enum tracing tracing)
{
    shared_store(&pool->tracing, (shared_load(&pool->tracing) | UINT16_MAX) + 1 + tracing);
}

static inline void pool_publish_changes(struct pool *pool)
{
    shared_add(&pool->changes, 1);
}

/* What a stray write of the program's leaves there counts as on, which loses no calls. */
static inline enum tracing tracing_of(uint32_t word)
{
    return (uint16_t)word <= TRACING_HOOKS_OUT ? (uint16_t)word : TRACING_ON;
}

#endif
