/*
 * Takes the hooks' cost out of the steps between events. Half of a hook's cost lies on either side
 * of its timestamp. A step is never made negative: what it cannot pay is owed by its function, up
 * to a small limit, so that the clock's coarseness does not bias the sums.
 */
#ifndef FTR_UTILS_TRACE_COMPENSATION_H
#define FTR_UTILS_TRACE_COMPENSATION_H

#include "utils/trace/entry.h"

enum { PS_PER_NS = 1000, MOST_STEPS_OWED = 8 };

/* Follows one thread. */
struct compensator {
    const struct hook_cost *costs; /* by the kind of function */
    uint64_t *owed_ps;             /* by function; the threads share it */
    uint64_t trailing_ps;          /* of the last hook, after its timestamp */
    bool just_returned;
};

/* In place of a function, between outermost calls. */
#define NO_PAYER UINT32_MAX

/*
 * The processor runs a hook alongside the program's own work, where there is any. So a step that is
 * nearly all hook costs what was measured on an empty function. A longer one costs anything
 * between that and nothing, and is charged half.
 */
static inline uint64_t exposed_cost_ps(uint64_t cost_ps, uint64_t step_ns)
{
    uint64_t step_ps = MIN(step_ns, UINT32_MAX) * PS_PER_NS;
    uint64_t hidden_ps = (step_ps - MIN(2 * cost_ps, step_ps)) / 2;

    return cost_ps - MIN(hidden_ps, cost_ps / 2);
}

/* The hooks' part of a step that ends at an entry or a return. */
ALWAYS_INLINE uint64_t step_cost_ps(const struct hook_cost *cost, uint64_t trailing_ps,
                                    bool returns, bool just_returned)
{
    return trailing_ps + (returns ? cost->inside_ps : cost->outside_ps) / 2 +
           (returns && just_returned ? cost->nested_ps : 0);
}

/* How many ns to take from a step that had `cost_ps` of hooks in it. */
static inline uint64_t compensate_step(uint64_t *owed_ps, uint64_t cost_ps, uint64_t step_ns)
{
    uint64_t due_ps = *owed_ps + exposed_cost_ps(cost_ps, step_ns),
             taken_ns = MIN(due_ps / PS_PER_NS, step_ns);

    *owed_ps = MIN(due_ps - taken_ns * PS_PER_NS, MAX(MOST_STEPS_OWED * cost_ps, *owed_ps));
    return taken_ns;
}

/* The same for a step in `payer` that ends at an entry or a return of this kind of function. */
ALWAYS_INLINE uint64_t compensate_hook(struct compensator *compensator, uint32_t payer,
                                       uint64_t kind, bool returns, uint64_t step_ns)
{
    const struct hook_cost *cost = &compensator->costs[kind];
    uint64_t cost_ps =
        step_cost_ps(cost, compensator->trailing_ps, returns, compensator->just_returned);

    /* A chain of tail calls returns through one hook. */
    if (returns && unlikely(step_ns == 0) && compensator->just_returned)
        return 0;
    compensator->trailing_ps = (returns ? cost->outside_ps : cost->inside_ps) / 2;
    compensator->just_returned = returns;
    return payer == NO_PAYER ? 0 : compensate_step(&compensator->owed_ps[payer], cost_ps, step_ns);
}

#endif
