#include "utils/analysis/diff/drift.h"

#include <math.h>

/* A smaller function is mostly noise. */
#define LEAST_SHARE 0.001
/* Of a function's time: if its hooks change by more, that would pass for the machine's doing. */
#define MOST_HOOK_GROWTH 0.03
/* The middle half of the weight decides, so one function must have no more than a quarter. */
#define TRIMMED_SHARE 0.25

/* In the logarithm of its time: a function that has moved this far from the rest has changed. */
#define MOST_OWN_CHANGE 0.25
/* Of a profile's time: the few functions that it has timed may have run only at its start. */
#define LEAST_COVERAGE 0.2

enum { FEWEST_REFERENCES = 4, FEWEST_SAMPLES = 100 };

struct reference_function {
    const struct function_pair *pair;
    double usual; /* the mean logarithm of its time per call */
    double weight;
    double excess; /* over that, in one run */
};
typedef ARRAY(struct reference_function) references_t;

static double log_time_per_call(const struct run_values *run, const struct function *function)
{
    const struct run_function *values = &run->functions[function->index];

    return values->calls && values->self.working_ns ? log(values->self.working_ns / values->calls)
                                                    : NAN;
}

static bool has_steady_hooks(const struct run_set *sides, const struct function_pair *pair)
{
    double hooks_ns[SIDES] = {0, 0}, time_ns[SIDES] = {0, 0}, calls[SIDES] = {0, 0};

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            const struct run_function *values = &run->functions[pair->sides[side]->index];

            hooks_ns[side] += values->hooks_ns;
            time_ns[side] += values->self.working_ns;
            calls[side] += values->calls;
        }
    }
    return fabs(hooks_ns[NEW] / calls[NEW] - hooks_ns[OLD] / calls[OLD]) <=
           MOST_HOOK_GROWTH * time_ns[OLD] / calls[OLD];
}

static void find_references(const struct run_set *sides, const function_pairs_t *pairs,
                            references_t *references)
{
    size_t runs = sides[OLD].runs.count + sides[NEW].runs.count;
    double all_ns = 0, covered_ns = 0;

    for (int side = OLD; side < SIDES; side++)
        array_for_each(run, &sides[side].runs)
            for (size_t i = 0; i < sides[side].catalog.functions.count; i++)
                all_ns += run->functions[i].self.working_ns;
    array_for_each(pair, pairs) {
        double sum = 0, time_ns = 0;

        if (!pair->sides[OLD] || !pair->sides[NEW])
            continue;
        for (int side = OLD; side < SIDES; side++) {
            array_for_each(run, &sides[side].runs) {
                sum += log_time_per_call(run, pair->sides[side]);
                time_ns += run->functions[pair->sides[side]->index].self.working_ns;
            }
        }
        if (isnan(sum) || time_ns <= LEAST_SHARE * all_ns || !has_steady_hooks(sides, pair) ||
            time_ns / runs < (double)FEWEST_SAMPLES *
                                 MAX(pair->sides[OLD]->sample_ns, pair->sides[NEW]->sample_ns))
            continue;
        array_add(references, {pair, sum / runs, sqrt(time_ns), 0});
        covered_ns += time_ns;
    }
    if ((sides[OLD].sum.has_estimates || sides[NEW].sum.has_estimates) &&
        covered_ns < LEAST_COVERAGE * all_ns)
        references->count = 0;
}

static double total_weight(const references_t *references)
{
    double sum = 0;

    array_for_each(reference, references)
        sum += reference->weight;
    return sum;
}

/* Capping a weight lowers the total and so the cap, which is why it takes many rounds. */
static void cap_weights(references_t *references)
{
    const int rounds = 64;

    for (int round = 0; round < rounds; round++) {
        double most = TRIMMED_SHARE * total_weight(references);

        array_for_each(reference, references)
            reference->weight = MIN(reference->weight, most);
    }
}

static int compare_excess(const void *a, const void *b)
{
    return COMPARE(((const struct reference_function *)a)->excess,
                   ((const struct reference_function *)b)->excess);
}

static double trimmed_mean(references_t *references)
{
    double all = total_weight(references), low = TRIMMED_SHARE * all, high = all - low;
    double before = 0, sum = 0;

    array_sort(references, compare_excess);
    array_for_each(reference, references) {
        sum += reference->excess * MAX(MIN(before + reference->weight, high) - MAX(before, low), 0);
        before += reference->weight;
    }
    return sum / (high - low);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double median_log_time(const struct run_set *side, const struct function *function)
{
    size_t count = side->runs.count;
    AUTO_FREE double *values = allocate(count, sizeof *values);

    for (size_t i = 0; i < count; i++)
        values[i] = log_time_per_call(&side->runs.items[i], function);
    qsort(values, count, sizeof *values, compare_numbers);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* It would take the trimmed place of a disturbed one on one side only, and so pass for drift. */
static void drop_changed(const struct run_set *sides, references_t *references)
{
    size_t kept = 0, unchanged = 0;
    double usual;

    array_for_each(reference, references)
        reference->excess = median_log_time(&sides[NEW], reference->pair->sides[NEW]) -
                            median_log_time(&sides[OLD], reference->pair->sides[OLD]);
    usual = trimmed_mean(references);
    array_for_each(reference, references)
        unchanged += fabs(reference->excess - usual) <= MOST_OWN_CHANGE;
    if (unchanged + 1 < FEWEST_REFERENCES)
        return;
    array_for_each(reference, references)
        if (fabs(reference->excess - usual) <= MOST_OWN_CHANGE)
            references->items[kept++] = *reference;
    references->count = kept;
}

double *estimate_drift(const struct run_set *sides, const function_pairs_t *pairs)
{
    references_t references = {0};
    double *drift = NULL;
    size_t index = 0;

    find_references(sides, pairs, &references);
    if (references.count >= FEWEST_REFERENCES) {
        drift = allocate(sides[OLD].runs.count + sides[NEW].runs.count, sizeof *drift);
        cap_weights(&references);
        drop_changed(sides, &references);
        cap_weights(&references);
    }
    for (int side = OLD; drift && side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            array_for_each(reference, &references)
                reference->excess =
                    log_time_per_call(run, reference->pair->sides[side]) - reference->usual;
            drift[index++] = trimmed_mean(&references);
        }
    }
    array_free(&references);
    return drift;
}

bool were_run_in_turn(const struct run_set *sides)
{
    uint64_t first[SIDES] = {UINT64_MAX, UINT64_MAX}, last[SIDES] = {0, 0};

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            first[side] = MIN(first[side], run->date_ns);
            last[side] = MAX(last[side], run->date_ns);
        }
    }
    return first[OLD] <= last[NEW] && first[NEW] <= last[OLD];
}
