/* What compensation takes for each short step of a run, worked out ahead for the hot loop. */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_STEP_COSTS_H
#define FTR_UTILS_ANALYSIS_PROFILE_STEP_COSTS_H

#include "utils/trace/compensation.h"
#include "utils/trace/read/trace.h"

/* Kinds of function that cost the same share a class. A hook is twice that, plus 1 for a return. */
enum { MOST_COST_CLASSES = 5, MOST_HOOKS = 2 * MOST_COST_CLASSES };

/* As debts. */
struct step_cost_row {
    uint64_t exposed[STEP_ESCAPE]; /* by the step's length */
    uint64_t most_owed;
};

struct step_costs {
    struct step_cost_row rows[MOST_HOOKS][MOST_HOOKS]; /* by the hooks at its start and its end */
    const struct run *run;
    bool is_usable; /* not for more classes than any recording has */
    uint8_t classes[FUNCTION_KINDS];
    uint8_t kinds[MOST_COST_CLASSES]; /* one of each class */
};

/* Returns how many classes there are. */
unsigned classify_costs(const struct run *run, uint8_t *classes);
/* Does nothing if it is for this run already. */
void step_costs_prepare(struct step_costs *costs, const struct run *run);

/* A hot loop keeps the last hook as the rows of the steps that start there. These two convert. */
static inline const struct step_cost_row *
rows_after_last_hook(const struct step_costs *costs, const struct compensator *compensator)
{
    return costs->rows[2 * costs->classes[compensator->last_kind] + compensator->just_returned];
}

static inline void tell_last_hook(const struct step_costs *costs,
                                  const struct step_cost_row *after_last,
                                  struct compensator *compensator)
{
    size_t hook =
        (size_t)((const char *)after_last - (const char *)costs->rows) / sizeof *costs->rows;

    compensator->last_kind = costs->kinds[hook / 2];
    compensator->just_returned = hook % 2;
}

#endif
