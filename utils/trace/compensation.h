/*
 * Takes the hooks' cost out of the steps between events. Half of a hook's cost lies on either side
 * of its timestamp. A step is never made negative: what it cannot pay is owed by its function, up
 * to a small limit, so that the clock's coarseness does not bias the sums.
 */
#ifndef FTR_UTILS_TRACE_COMPENSATION_H
#define FTR_UTILS_TRACE_COMPENSATION_H

#include "utils/trace/entry.h"

enum { PS_PER_NS = 1000, MOST_STEPS_OWED = 8, DEBT_FRACTION_BITS = 38 };

/* Follows one thread. */
struct compensator {
    const struct hook_cost *costs; /* by the kind of function */
    uint64_t *debts;               /* by function; the threads share it */
    uint32_t last_kind;            /* of the last hook's function */
    bool just_returned;
};

/* In place of a function, between outermost calls. */
#define NO_PAYER UINT32_MAX

/*
 * The processor runs a hook alongside the program's own work, where there is any. So a step that is
 * nearly all hook costs what was measured on an empty function. A longer one costs anything
 * between that and nothing, and is charged half. An interpreter's report of a call is too long to
 * be overlapped. `hook` is the one at the step's end.
 */
static inline uint64_t exposed_cost_ps(const struct hook_cost *hook, uint64_t cost_ps,
                                       uint64_t step_ns)
{
    uint64_t step_ps = MIN(step_ns, UINT32_MAX) * PS_PER_NS;
    uint64_t hidden_ps = (step_ps - MIN(2 * cost_ps, step_ps)) / 2;

    return is_of_python(hook->kind) ? cost_ps : cost_ps - MIN(hidden_ps, cost_ps / 2);
}

/* Beside a real program's work, generated code counts a call in up to half an empty call's time. */
static inline uint64_t most_counting_ps(const struct hook_cost *cost)
{
    return cost->bare_ps / 2;
}

/* The part of a hook that comes after its timestamp. */
ALWAYS_INLINE uint64_t trailing_cost_ps(const struct hook_cost *cost, bool returns)
{
    return (returns ? cost->outside_ps : cost->inside_ps) / 2;
}

/* A chain of tail calls returns through one hook. */
ALWAYS_INLINE bool is_same_hook(bool returns, bool just_returned, uint64_t step_ns)
{
    return returns && unlikely(step_ns == 0) && just_returned;
}

/* The hooks' part of a step that ends at an entry or a return. */
ALWAYS_INLINE uint64_t step_cost_ps(const struct hook_cost *cost, uint64_t trailing_ps,
                                    bool returns, bool just_returned)
{
    return trailing_ps + (returns ? cost->inside_ps : cost->outside_ps) / 2 +
           (returns && just_returned ? cost->nested_ps : 0);
}

/*
 * Debts are ns in binary fixed point, since a division would lie on the hot loop's critical path.
 * The factor is rounded up, by 2 parts in 10^10, so that 1,000 ps make a whole ns.
 */
ALWAYS_INLINE uint64_t debt_of(uint64_t ps)
{
    return MIN(ps, UINT64_C(1) << 34) * ((UINT64_C(1) << DEBT_FRACTION_BITS) / PS_PER_NS + 1);
}

/* How many ns to take from a step. What it cannot pay is added to its function's debt. */
ALWAYS_INLINE uint64_t pay_for_step(uint64_t *debt, uint64_t exposed, uint64_t most_owed,
                                    uint64_t step_ns)
{
    uint64_t due = *debt + exposed, taken_ns = MIN(due >> DEBT_FRACTION_BITS, step_ns);
    uint64_t left = due - (taken_ns << DEBT_FRACTION_BITS);

    if (unlikely(left > most_owed)) {
        /* Keeps this a branch: the next step would have to wait for a conditional move. */
        __asm__ volatile("");
        left = MIN(left, MAX(most_owed, *debt));
    }
    *debt = left;
    return taken_ns;
}

/* The same for a step in `payer` that ends at an entry or a return of this kind of function. */
ALWAYS_INLINE uint64_t compensate_hook(struct compensator *compensator, uint32_t payer,
                                       uint64_t kind, bool returns, uint64_t step_ns)
{
    const struct hook_cost *costs = compensator->costs;
    bool just_returned = compensator->just_returned;
    uint64_t cost_ps =
        step_cost_ps(&costs[kind], trailing_cost_ps(&costs[compensator->last_kind], just_returned),
                     returns, just_returned);

    compensator->last_kind = kind;
    compensator->just_returned = returns;
    if (payer == NO_PAYER || is_same_hook(returns, just_returned, step_ns))
        return 0;
    return pay_for_step(&compensator->debts[payer],
                        debt_of(exposed_cost_ps(&costs[kind], cost_ps, step_ns)),
                        debt_of(MOST_STEPS_OWED * cost_ps), step_ns);
}

#endif
