#include "utils/analysis/profile/step_costs.h"

static bool is_same_cost(const struct hook_cost *a, const struct hook_cost *b)
{
    return a->inside_ps == b->inside_ps && a->outside_ps == b->outside_ps &&
           a->nested_ps == b->nested_ps && is_of_python(a->kind) == is_of_python(b->kind);
}

unsigned classify_costs(const struct run *run, uint8_t *classes)
{
    unsigned count = 0;

    for (int kind = 0; kind < FUNCTION_KINDS; kind++) {
        int same = 0;

        while (!is_same_cost(&run->hook_costs[same], &run->hook_costs[kind]))
            same++;
        classes[kind] = same < kind ? classes[same] : count++;
    }
    return count;
}

static void fill_row(struct step_costs *costs, unsigned before, unsigned after)
{
    const struct hook_cost *hooks = costs->run->hook_costs;
    struct step_cost_row *row = &costs->rows[before][after];
    const struct hook_cost *ending = &hooks[costs->kinds[after / 2]];
    uint64_t cost_ps =
        step_cost_ps(ending, trailing_cost_ps(&hooks[costs->kinds[before / 2]], before % 2),
                     after % 2, before % 2);

    for (unsigned step_ns = 0; step_ns < STEP_ESCAPE; step_ns++)
        row->exposed[step_ns] = debt_of(exposed_cost_ps(ending, cost_ps, step_ns));
    if (is_same_hook(after % 2, before % 2, 0))
        row->exposed[0] = 0;
    row->most_owed = debt_of(MOST_STEPS_OWED * cost_ps);
}

void step_costs_prepare(struct step_costs *costs, const struct run *run)
{
    unsigned count;

    if (costs->run == run)
        return;
    costs->run = run;
    count = classify_costs(run, costs->classes);
    costs->is_usable = count <= MOST_COST_CLASSES;
    for (int kind = 0; costs->is_usable && kind < FUNCTION_KINDS; kind++)
        costs->kinds[costs->classes[kind]] = kind;
    for (unsigned before = 0; costs->is_usable && before < 2 * count; before++)
        for (unsigned after = 0; after < 2 * count; after++)
            fill_row(costs, before, after);
}
