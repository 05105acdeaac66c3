#include "utils/analysis/verdict.h"

#include <math.h>

#include "utils/analysis/student.h"

/* The chance of a false alarm: for one question, and for all the functions together. */
#define FALSE_ALARM 0.01
#define FUNCTIONS_FALSE_ALARM 0.03
/* Where code and data happen to lie moves times by this much, in the same way in every run. */
#define LEAST_PROGRAM_CHANGE 0.01
#define LEAST_FUNCTION_CHANGE 0.03
#define LEAST_CALLS_CHANGE 0.01
/* Of the program's time: a smaller change in a function is of no interest. */
#define LEAST_IMPACT 0.001
/* The standard deviation of a machine's speed between two batches, which their runs cannot show. */
#define BATCH_DRIFT 0.05

enum measure { SELF_TIME, TOTAL_TIME, CALLS };

struct question {
    const struct function_pair *pair; /* null for the program */
    enum measure measure;
    double false_alarm;
    double least_share; /* of the old value */
    double least_amount;
};

double change_percent(const struct change *change, double amount)
{
    return amount == 0       ? 0
           : change->old > 0 ? 100 * amount / change->old
                             : copysign(INFINITY, amount);
}

int compare_importance(const struct function_verdict *a, const struct function_verdict *b)
{
    if (is_flagged(a->self.verdict) != is_flagged(b->self.verdict))
        return is_flagged(a->self.verdict) ? -1 : 1;
    return COMPARE(fabs(b->self.estimate), fabs(a->self.estimate));
}

static int compare_pairs(const void *left, const void *right, void *verdicts)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct function_verdict *all = verdicts;
    int order = COMPARE(has_changed(&all[b]), has_changed(&all[a]));

    if (!order)
        order = compare_importance(&all[a], &all[b]);
    return order ? order : COMPARE(a, b);
}

uint32_t *rank_pairs(const struct judgement *judgement)
{
    uint32_t *ranked = allocate(judgement->pairs.count, sizeof *ranked);

    for (uint32_t pair = 0; pair < judgement->pairs.count; pair++)
        ranked[pair] = pair;
    qsort_r(ranked, judgement->pairs.count, sizeof *ranked, compare_pairs, judgement->functions);
    return ranked;
}

static double value_in_run(const struct question *question, enum side side,
                           const struct run_values *run, double slowness)
{
    const struct function *function = question->pair ? question->pair->sides[side] : NULL;
    struct run_function values = {run->program, run->program, run->calls};
    struct split_time time;

    if (question->pair)
        values = function ? run->functions[function->index] : (struct run_function){0};
    time = question->measure == SELF_TIME ? values.self : values.total;
    return question->measure == CALLS ? values.calls : time.working_ns / slowness + time.asleep_ns;
}

/* A value for each run, the old ones first. The caller frees them. */
static double *values_in_runs(const struct run_set *sides, const struct question *question,
                              const double *drift)
{
    double *values = allocate(sides[OLD].runs.count + sides[NEW].runs.count, sizeof *values);
    size_t index = 0;

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            values[index] = value_in_run(question, side, run, drift ? exp(drift[index]) : 1);
            index++;
        }
    }
    return values;
}

static struct sample sample_of(const struct run_set *sides, const double *values, enum side side)
{
    return (struct sample){values + (side == NEW ? sides[OLD].runs.count : 0),
                           sides[side].runs.count};
}

static struct difference measure(const struct run_set *sides, const struct question *question)
{
    AUTO_FREE double *values = values_in_runs(sides, question, NULL);

    return difference_of_means(sample_of(sides, values, OLD), sample_of(sides, values, NEW));
}

/*
 * Plain means see the most in well-behaved runs, and trimmed ones when a run was disturbed. Each
 * gets half the chance of a false alarm, so the narrower interval may be taken. `allowance` is a
 * standard deviation that the runs do not show.
 */
static struct change estimate(const struct run_set *sides, const double *values, double allowance,
                              double false_alarm)
{
    struct sample old = sample_of(sides, values, OLD), new = sample_of(sides, values, NEW);
    struct difference both[] = {difference_of_means(old, new),
                                difference_of_trimmed_means(old, new)};
    double margins[COUNT_OF(both)];
    size_t best;

    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i].variance += allowance * allowance;
        margins[i] = difference_margin(both[i], false_alarm / 2);
    }
    best = margins[1] < margins[0];
    return (struct change){both[best].old, both[best].estimate, both[best].estimate - margins[best],
                           both[best].estimate + margins[best], VERDICT_SAME};
}

/* Whether the values as measured went in this direction, by either kind of mean. */
static bool moved(const struct run_set *sides, const struct question *question, int direction)
{
    AUTO_FREE double *values = values_in_runs(sides, question, NULL);
    struct sample old = sample_of(sides, values, OLD), new = sample_of(sides, values, NEW);

    return direction * difference_of_means(old, new).estimate > 0 ||
           direction * difference_of_trimmed_means(old, new).estimate > 0;
}

static struct change judge(const struct judgement *judgement, struct question question)
{
    bool of_time = question.measure != CALLS;
    struct difference raw = measure(judgement->sides, &question);
    struct change change = {raw.old, raw.estimate, raw.estimate, raw.estimate,
                            of_time ? VERDICT_UNKNOWN : VERDICT_SAME};
    double least;

    if (judgement->has_enough_runs) {
        AUTO_FREE double *values = values_in_runs(judgement->sides, &question, judgement->drift);
        bool drift_is_unseen = of_time && !judgement->drift && !judgement->in_turn;

        change = estimate(judgement->sides, values, drift_is_unseen ? BATCH_DRIFT * raw.old : 0,
                          question.false_alarm);
        change.low = MAX(change.low, -change.old);
    } else if (of_time) {
        return change;
    }
    least = MAX(question.least_share * change.old, question.least_amount);
    /* What stands out only against the rest, and did not itself move that way, has not changed. */
    if (change.low > least && moved(judgement->sides, &question, 1))
        change.verdict = VERDICT_SLOWER;
    else if (change.high < -least && moved(judgement->sides, &question, -1))
        change.verdict = VERDICT_FASTER;
    return change;
}

/* A shift that all functions share is kept as a real change only if chance cannot explain it. */
static void allow_for_drift(struct judgement *judgement)
{
    double *drift = estimate_drift(judgement->sides, &judgement->pairs);
    struct change shift;

    if (!drift)
        return;
    shift = estimate(judgement->sides, drift, judgement->in_turn ? 0 : BATCH_DRIFT, FALSE_ALARM);
    if (shift.low > LEAST_PROGRAM_CHANGE || shift.high < -LEAST_PROGRAM_CHANGE) {
        free(drift);
        return;
    }
    /* Scale to the old side's speed, so that its times stay near what was measured. */
    for (size_t i = 0; i < judgement->sides[OLD].runs.count + judgement->sides[NEW].runs.count; i++)
        drift[i] -= shift.old;
    judgement->drift = drift;
    judgement->drift_percent = 100 * expm1(shift.estimate);
}

static double mean_self_ns(const struct judgement *judgement, const struct function_pair *pair)
{
    struct difference raw = measure(judgement->sides, &(struct question){.pair = pair});

    return raw.old + raw.estimate / 2;
}

/* Each function gets its share of the time as its share of the chance of a false alarm. */
static void judge_functions(struct judgement *judgement)
{
    const function_pairs_t *pairs = &judgement->pairs;
    double all_ns = 0;

    array_for_each(pair, pairs)
        all_ns += mean_self_ns(judgement, pair);
    judgement->functions = allocate(pairs->count, sizeof *judgement->functions);
    array_for_each(pair, pairs) {
        double share = MAX(mean_self_ns(judgement, pair), 1) / MAX(all_ns, 1);

        judgement->functions[pair - pairs->items] = (struct function_verdict){
            judge(judgement, (struct question){pair, SELF_TIME, FUNCTIONS_FALSE_ALARM * share,
                                               LEAST_FUNCTION_CHANGE, LEAST_IMPACT * all_ns}),
            judge_calls(judgement, pair, pairs->count)};
    }
}

struct change judge_total_time(const struct judgement *judgement, const struct function_pair *pair,
                               size_t picked)
{
    return judge(judgement,
                 (struct question){pair, TOTAL_TIME, FALSE_ALARM / picked,
                                   pair ? LEAST_FUNCTION_CHANGE : LEAST_PROGRAM_CHANGE, 0});
}

struct change judge_calls(const struct judgement *judgement, const struct function_pair *pair,
                          size_t picked)
{
    return judge(judgement,
                 (struct question){pair, CALLS, FALSE_ALARM / picked, LEAST_CALLS_CHANGE, 0});
}

void judgement_init(struct judgement *judgement, const struct run_set *sides)
{
    *judgement = (struct judgement){
        .sides = sides,
        .has_enough_runs = MIN(sides[OLD].runs.count, sides[NEW].runs.count) >= FEWEST_RUNS,
        .in_turn = were_run_in_turn(sides)};
    match_functions(&sides[OLD].catalog, &sides[NEW].catalog, &judgement->pairs);
    if (judgement->has_enough_runs)
        allow_for_drift(judgement);
    judgement->program = judge_total_time(judgement, NULL, 1);
    judgement->program_calls = judge_calls(judgement, NULL, 1);
    judge_functions(judgement);
}

void judgement_deinit(struct judgement *judgement)
{
    array_free(&judgement->pairs);
    free(judgement->functions);
    free(judgement->drift);
}
