#include "utils/analysis/diff/overhead.h"

#include <math.h>

#include "utils/analysis/diff/student.h"

/*
 * Of a hook's calibrated cost: this much may be hidden behind the program's own work, and this much
 * may be added by what the hook does to caches and branch prediction.
 */
#define MOST_HIDDEN 0.6
#define MOST_ADDED 1.0
/* Of the same: the least that an untraced call takes. */
#define BARE_CALL 0.05
/* Sides whose calibrations differ by more than this factor were recorded in different ways. */
#define ALIKE_COSTS 1.25
/* A smaller change in the busiest thread's share of the hooks is the scheduler's doing. */
#define ALIKE_SHARES 0.1
/* The chance that runs whose calls vary are taken to differ in them. */
#define FALSE_DIFFERENCE 0.05

typedef ARRAY(struct hook_cost *) hook_costs_t;

static uint64_t whole_cost_ps(const struct hook_cost *cost)
{
    return cost->inside_ps + cost->outside_ps;
}

static int compare_costs(const void *a, const void *b)
{
    return COMPARE(whole_cost_ps(*(struct hook_cost *const *)a),
                   whole_cost_ps(*(struct hook_cost *const *)b));
}

/* Returns the sorted costs of one kind of hook. */
static hook_costs_t collect_costs(struct trace *traces, size_t count, int kind)
{
    hook_costs_t costs = {0};

    for (size_t i = 0; i < count; i++)
        array_for_each(run, &traces[i].runs)
            if (run->hook_costs[kind].kind)
                array_add(&costs, &run->hook_costs[kind]);
    array_sort(&costs, compare_costs);
    return costs;
}

static void use_median(const hook_costs_t *costs)
{
    array_for_each(cost, costs)
        **cost = *costs->items[(costs->count - 1) / 2];
}

/* Whether the one side's dearest run is far cheaper than the other's cheapest. */
static bool is_cheaper(const hook_costs_t *one, const hook_costs_t *other)
{
    return one->count && other->count &&
           ALIKE_COSTS * whole_cost_ps(*array_last(one)) < whole_cost_ps(other->items[0]);
}

void pool_hook_costs(struct trace *traces)
{
    for (int kind = 0; kind < FUNCTION_KINDS; kind++) {
        hook_costs_t old = collect_costs(&traces[OLD], 1, kind),
                     new = collect_costs(&traces[NEW], 1, kind),
                     both = collect_costs(traces, SIDES, kind);

        if (is_cheaper(&old, &new) || is_cheaper(&new, &old)) {
            use_median(&old);
            use_median(&new);
        } else {
            use_median(&both);
        }
        array_free(&old);
        array_free(&new);
        array_free(&both);
    }
}

/* A time on the CPU and the hooks in it, as means over the runs of each side. */
struct hooked_time {
    double measured[SIDES];
    double taken[SIDES];
    double calibrated[SIDES];
};

static struct overhead bound_errors(const struct hooked_time *time, double added, double removed)
{
    double old = time->measured[OLD] - time->taken[OLD],
           new = time->measured[NEW] - time->taken[NEW], hooks = time->calibrated[OLD];

    /* No time is less than nothing, or more than was measured. */
    return (struct overhead){{time->taken[OLD], time->taken[NEW]},
                             {MIN(MOST_ADDED * added, new) + MOST_HIDDEN * removed,
                              MOST_HIDDEN * added + MIN(MOST_ADDED * removed, old)},
                             {MAX(MIN(MOST_ADDED * hooks, old - BARE_CALL * hooks), 0),
                              MIN(MOST_HIDDEN * hooks, time->taken[OLD])},
                             added,
                             removed};
}

/* Charges the hooks of both sides at one rate, so that those which they share cancel out. */
static void charge_alike(struct hooked_time *time)
{
    double hooks = time->calibrated[OLD] + time->calibrated[NEW];
    double rate = hooks > 0 ? (time->taken[OLD] + time->taken[NEW]) / hooks : 0;

    for (int side = OLD; side < SIDES; side++)
        if (time->calibrated[side] > 0)
            rate = MIN(rate, time->measured[side] / time->calibrated[side]);
    for (int side = OLD; side < SIDES; side++) {
        time->taken[side] = rate * time->calibrated[side];
        time->calibrated[side] *= MAX(rate, 1);
    }
}

/* Where the hooks that came or went are just the difference between the sides. */
static struct overhead overhead_of_growth(struct hooked_time time)
{
    double growth;

    charge_alike(&time);
    growth = time.calibrated[NEW] - time.calibrated[OLD];
    return bound_errors(&time, MAX(growth, 0), MAX(-growth, 0));
}

static struct run_function values_of(const struct function_pair *pair, enum side side,
                                     const struct run_values *run)
{
    return pair->sides[side] ? run->functions[pair->sides[side]->index] : (struct run_function){0};
}

struct overhead self_overhead(const struct run_set *sides, const struct function_pair *pair)
{
    size_t olds = sides[OLD].runs.count, news = sides[NEW].runs.count, index = 0;
    AUTO_FREE double *hooks = allocate(olds + news, sizeof *hooks);
    struct hooked_time time = {0};
    struct difference difference;
    double growth;

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            struct run_function values = values_of(pair, side, run);

            hooks[index++] = values.hooks_ns;
            time.measured[side] += values.self.working_ns / sides[side].runs.count;
            time.taken[side] += values.self_taken_ns / sides[side].runs.count;
        }
    }
    difference =
        difference_of_means((struct sample){hooks, olds}, (struct sample){hooks + olds, news});
    /* Calls that vary from run to run are noise, which the measured times show already. */
    growth = difference.old > 0 && difference.estimate > -difference.old &&
                     fabs(difference.estimate) <= difference_margin(difference, FALSE_DIFFERENCE)
                 ? 0
                 : difference.estimate;
    time.calibrated[OLD] = difference.old;
    time.calibrated[NEW] = difference.old + growth;
    return overhead_of_growth(time);
}

struct overhead total_overhead(const struct run_set *sides, const struct function_pair *pair,
                               struct call_turnover turnover)
{
    /* Calls that a filter has hidden are in no turnover, and show only in what was taken. */
    const double notable_growth = 0.05;
    struct hooked_time time = {0};
    double both, growth;

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            struct run_function values = values_of(pair, side, run);

            time.measured[side] += values.total.working_ns / sides[side].runs.count;
            time.taken[side] += values.total_taken_ns / sides[side].runs.count;
        }
        time.calibrated[side] = time.taken[side];
    }
    both = time.taken[OLD] + time.taken[NEW];
    growth = time.taken[NEW] - time.taken[OLD];
    if (!turnover.added && !turnover.removed && fabs(growth) <= notable_growth * both) {
        time.calibrated[OLD] = time.calibrated[NEW] = both / 2;
        charge_alike(&time);
        growth = 0;
    }
    return bound_errors(&time, MAX(turnover.added * both, growth),
                        MAX(turnover.removed * both, -growth));
}

void overhead_add(struct overhead *sum, const struct overhead *part)
{
    sum->taken[OLD] += part->taken[OLD];
    sum->taken[NEW] += part->taken[NEW];
    sum->change.below += part->change.below;
    sum->change.above += part->change.above;
    sum->old.below += part->old.below;
    sum->old.above += part->old.above;
    sum->added += part->added;
    sum->removed += part->removed;
}

void allow_for_waiting(struct overhead *overhead, const struct run_set *sides,
                       const struct function_pair *pair, const struct overhead *cpu)
{
    double asleep[SIDES] = {0, 0}, waiters = 0;

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            asleep[side] += values_of(pair, side, run).total.asleep_ns / sides[side].runs.count;
            waiters = MAX(waiters, run->threads - 1.0);
        }
    }
    overhead->change.below += MIN(waiters * (1 + MOST_ADDED) * cpu->added, asleep[NEW]);
    overhead->change.above += MIN(waiters * (1 + MOST_ADDED) * cpu->removed, asleep[OLD]);
    overhead->old.below += MIN(waiters * (cpu->taken[OLD] + cpu->old.below), asleep[OLD]);
}

/* With one thread, the hooks of the outermost calls lie partly in the time between them. */
static struct overhead overhead_between_calls(const struct run_set *sides)
{
    struct hooked_time time = {0};

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            double between_ns = run->program.working_ns - run->cpu_ns;

            time.measured[side] += (run->threads > 1 ? run->outer_hooks_ns : MAX(between_ns, 0)) /
                                   sides[side].runs.count;
            time.calibrated[side] += run->outer_hooks_ns / sides[side].runs.count;
        }
        time.taken[side] = time.calibrated[side];
    }
    return overhead_of_growth(time);
}

/* The busiest thread's part of what compensation took. */
static double busiest_share(const struct run_set *side)
{
    double busiest_ns = 0, all_ns = 0;

    array_for_each(run, &side->runs) {
        busiest_ns += run->program_taken_ns;
        all_ns += run->cpu_taken_ns;
    }
    return all_ns > 0 ? MIN(busiest_ns / all_ns, 1) : 1;
}

/*
 * The busiest thread's hooks are taken from the elapsed time. But the program may have waited for
 * those of every thread, or of none.
 */
static void allow_for_threads(struct overhead *elapsed, const struct run_set *sides)
{
    double shares[SIDES] = {busiest_share(&sides[OLD]), busiest_share(&sides[NEW])};
    double all[SIDES] = {elapsed->taken[OLD], elapsed->taken[NEW]};
    double growth = all[NEW] - all[OLD], moved, share, others, old_ns = 0, cpu_ns = 0;

    if (fabs(shares[NEW] - shares[OLD]) < ALIKE_SHARES)
        shares[OLD] = shares[NEW] = (shares[OLD] + shares[NEW]) / 2;
    for (int side = OLD; side < SIDES; side++)
        elapsed->taken[side] *= shares[side];
    moved = fabs(shares[NEW] - shares[OLD]) * MIN(all[OLD], all[NEW]);
    share = shares[growth > 0 ? NEW : OLD];
    others = (1 - share) * fabs(growth);
    share *= (1 - MOST_HIDDEN) * fabs(growth);
    elapsed->change.below += moved + (growth > 0 ? others : share);
    elapsed->change.above += moved + (growth > 0 ? share : others);

    array_for_each(run, &sides[OLD].runs) {
        old_ns += run->program.working_ns / sides[OLD].runs.count;
        cpu_ns += run->cpu_ns / sides[OLD].runs.count;
    }
    /* The hooks' largest share of the time on the CPU bounds their share of the elapsed time. */
    elapsed->old.below = MAX(
        (all[OLD] + elapsed->old.below) * MIN(old_ns / MAX(cpu_ns, 1), 1) - elapsed->taken[OLD], 0);
    elapsed->old.above = elapsed->taken[OLD];
}

struct overhead elapsed_overhead(const struct run_set *sides, const struct overhead *cpu)
{
    struct overhead elapsed = *cpu, between;

    if (sides[OLD].span == SPAN_OF_CALLS)
        return elapsed;
    between = overhead_between_calls(sides);
    overhead_add(&elapsed, &between);
    if (sides[OLD].has_threads || sides[NEW].has_threads)
        allow_for_threads(&elapsed, sides);
    return elapsed;
}
