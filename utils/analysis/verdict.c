#include "utils/analysis/verdict.h"

#include <math.h>

#include "utils/analysis/student.h"

/* The chance of a false alarm, for the program, and again for all the functions together. */
#define FALSE_ALARM 0.01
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

static struct difference difference_of_runs(const struct run_set *sides, const double *values)
{
    size_t olds = sides[OLD].runs.count;

    return difference_of_means((struct sample){values, olds},
                               (struct sample){values + olds, sides[NEW].runs.count});
}

static struct difference measure(const struct judgement *judgement, const struct question *question,
                                 const double *drift)
{
    const struct run_set *sides = judgement->sides;
    AUTO_FREE double *values =
        allocate(sides[OLD].runs.count + sides[NEW].runs.count, sizeof *values);
    size_t index = 0;

    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &sides[side].runs) {
            values[index] = value_in_run(question, side, run, drift ? exp(drift[index]) : 1);
            index++;
        }
    }
    return difference_of_runs(sides, values);
}

static struct change judge(const struct judgement *judgement, struct question question)
{
    bool of_time = question.measure != CALLS;
    struct difference raw = measure(judgement, &question, NULL), difference = raw;
    struct change change = {raw.old, raw.estimate, raw.estimate, raw.estimate, VERDICT_UNKNOWN};
    double margin = 0, least;

    if (of_time && !judgement->has_enough_runs)
        return change;
    if (of_time && judgement->drift)
        difference = measure(judgement, &question, judgement->drift);
    else if (of_time && !judgement->in_turn)
        difference.variance += pow(BATCH_DRIFT * raw.old, 2);
    if (judgement->has_enough_runs)
        margin = difference_margin(difference, question.false_alarm);

    change = (struct change){difference.old, difference.estimate,
                             MAX(difference.estimate - margin, -difference.old),
                             difference.estimate + margin, VERDICT_SAME};
    least = MAX(question.least_share * change.old, question.least_amount);
    /* What stands out only against the rest, and did not itself move that way, has not changed. */
    if (change.low > least && raw.estimate > 0)
        change.verdict = VERDICT_SLOWER;
    else if (change.high < -least && raw.estimate < 0)
        change.verdict = VERDICT_FASTER;
    return change;
}

/* A shift that all functions share is kept as a real change only if chance cannot explain it. */
static void allow_for_drift(struct judgement *judgement)
{
    double *drift = estimate_drift(judgement->sides, &judgement->pairs);
    struct difference shift;

    if (!drift)
        return;
    shift = difference_of_runs(judgement->sides, drift);
    if (!judgement->in_turn)
        shift.variance += pow(BATCH_DRIFT, 2);
    if (fabs(shift.estimate) > difference_margin(shift, FALSE_ALARM) + LEAST_PROGRAM_CHANGE) {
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
    struct difference raw = measure(judgement, &(struct question){.pair = pair}, NULL);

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
            judge(judgement, (struct question){pair, SELF_TIME, FALSE_ALARM * share,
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
