#include "utils/analysis/diff/verdict.h"

#include <math.h>

#include "utils/analysis/diff/student.h"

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
/* Of an old time: the hooks of all its functions are not at their dearest together. */
#define MOST_OLD_ERROR 0.6
/* Of a time: if the hooks' error reaches this, nothing is called the same. */
#define LARGE_TRACER_ERROR 0.1

struct question {
    const struct function_pair *pair; /* null for the program */
    enum measure measure;
    double false_alarm;
    double least_share; /* of the old value */
    double least_amount;
    struct overhead overhead;
};

double change_percent(const struct change *change, double amount)
{
    return amount == 0       ? 0
           : change->old > 0 ? 100 * amount / change->old
                             : copysign(INFINITY, amount);
}

/* Of the smallest old value that is possible, or else of the largest. */
static double percent_of_old(const struct change *change, double amount, bool of_smallest)
{
    double old = change->old + (of_smallest ? -change->old_error.below : change->old_error.above);

    return MAX(change_percent(&(struct change){.old = old}, amount), -100);
}

double low_percent(const struct change *change)
{
    return percent_of_old(change, change->low, change->low < 0);
}

double high_percent(const struct change *change)
{
    return percent_of_old(change, change->high, change->high > 0);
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

    return order ? order : compare_importance(&all[a], &all[b]);
}

uint32_t *rank_pairs(const struct judgement *judgement)
{
    uint32_t *ranked = allocate(judgement->pairs.count, sizeof *ranked);

    for (uint32_t pair = 0; pair < judgement->pairs.count; pair++)
        ranked[pair] = pair;
    rb_order(ranked, judgement->pairs.count, sizeof *ranked, SIZE_MAX, compare_pairs,
             judgement->functions);
    return ranked;
}

static double value_in_run(const struct question *question, enum side side,
                           const struct run_values *run, double slowness)
{
    const struct function *function = question->pair ? question->pair->sides[side] : NULL;
    struct run_function values = {run->program, run->program, .calls = run->calls};
    struct split_time time;

    if (question->pair)
        values = function ? run->functions[function->index] : (struct run_function){0};
    time = question->measure == SELF_TIME ? values.self : values.total;
    if (question->measure == CPU_TIME)
        time = (struct split_time){question->pair ? time.working_ns : run->cpu_ns, 0};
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
    return (struct change){both[best].old,
                           both[best].estimate,
                           both[best].estimate - margins[best],
                           both[best].estimate + margins[best],
                           VERDICT_SAME,
                           .has_interval = true,
                           .noise = margins[best]};
}

/* Whether the values went in this direction before drift was left out, by either kind of mean. */
static bool moved(const struct run_set *sides, const struct question *question, int direction)
{
    AUTO_FREE double *values = values_in_runs(sides, question, NULL);
    struct sample old = sample_of(sides, values, OLD), new = sample_of(sides, values, NEW);
    double hooks = question->overhead.taken[NEW] - question->overhead.taken[OLD];

    return direction * (difference_of_means(old, new).estimate - hooks) > 0 ||
           direction * (difference_of_trimmed_means(old, new).estimate - hooks) > 0;
}

/* Turns a change as measured into that of the untraced programs. */
static void compensate(struct change *change, const struct overhead *overhead, double placing)
{
    double old = MAX(change->old - overhead->taken[OLD], 0);
    double new = MAX(change->old + change->estimate - overhead->taken[NEW], 0);

    /* Where nothing was taken, the estimate stays exact. */
    if (overhead->taken[OLD] || overhead->taken[NEW])
        change->estimate = new - old;
    change->old = old;
    change->low = change->high = change->estimate;
    if (!change->has_interval)
        return;
    change->tracer_error = overhead->change;
    change->old_error =
        (struct error_bounds){MIN(overhead->old.below, MOST_OLD_ERROR * old), overhead->old.above};
    change->low -= change->noise + placing + overhead->change.below;
    change->high += change->noise + placing + overhead->change.above;
    change->low = MAX(change->low, -(old + overhead->old.above));
}

/* Whether some cost that the hooks may have would give a verdict, or their error is large. */
static bool depends_on_hooks(const struct change *change, double least)
{
    const struct error_bounds *error = &change->tracer_error;
    double largest = MAX(error->below, error->above);

    return largest > least && (change->estimate - change->noise + error->above > least ||
                               change->estimate + change->noise - error->below < -least ||
                               largest > LARGE_TRACER_ERROR * change->old);
}

/*
 * The interval starts as the noise between the runs, and is widened by what the hooks may cost.
 * Only if all of it is past the least change that matters is the verdict slower or faster.
 */
static struct change judge(const struct judgement *judgement, struct question question)
{
    bool of_time = question.measure != CALLS;
    struct difference raw = measure(judgement->sides, &question);
    struct change change = {raw.old, raw.estimate,
                            .verdict = of_time ? VERDICT_UNKNOWN : VERDICT_SAME};
    double least, placing;

    if (judgement->has_enough_runs) {
        AUTO_FREE double *values = values_in_runs(judgement->sides, &question, judgement->drift);
        bool drift_is_unseen = of_time && !judgement->drift && !judgement->in_turn;

        change = estimate(judgement->sides, values, drift_is_unseen ? BATCH_DRIFT * raw.old : 0,
                          question.false_alarm);
    }
    least = MAX(question.least_share * change.old, question.least_amount);
    /* The placing of code moves the hooks' time too. That part of `least` goes in the interval. */
    placing = question.least_share * MIN(question.overhead.taken[OLD], change.old);
    compensate(&change, &question.overhead, placing);
    if (judgement->is_mixed)
        change.verdict = VERDICT_UNKNOWN;
    if (change.verdict == VERDICT_UNKNOWN)
        return change;
    /* What stands out only against the rest, and did not itself move that way, has not changed. */
    if (change.low > least - placing && moved(judgement->sides, &question, 1))
        change.verdict = VERDICT_SLOWER;
    else if (change.high < placing - least && moved(judgement->sides, &question, -1))
        change.verdict = VERDICT_FASTER;
    else if ((change.depends_on_hooks = depends_on_hooks(&change, least)))
        change.verdict = VERDICT_UNKNOWN;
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

/* Beside a full trace, only a profile has the time of untraced callees out of a self time. */
static void doubt(struct change *change)
{
    if (!is_flagged(change->verdict))
        return;
    change->verdict = VERDICT_UNKNOWN;
    change->depends_on_hooks = true;
}

/* Each function gets its share of the time as its share of the chance of a false alarm. */
static void judge_functions(struct judgement *judgement)
{
    const function_pairs_t *pairs = &judgement->pairs;
    AUTO_FREE struct overhead *overheads = allocate(pairs->count, sizeof *overheads);
    double all_ns = 0;

    for (size_t i = 0; i < pairs->count; i++) {
        all_ns += mean_self_ns(judgement, &pairs->items[i]);
        overheads[i] = self_overhead(judgement->sides, &pairs->items[i]);
        overhead_add(&judgement->cpu_overhead, &overheads[i]);
    }
    judgement->functions = allocate(pairs->count, sizeof *judgement->functions);
    array_for_each(pair, pairs) {
        double share = MAX(mean_self_ns(judgement, pair), 1) / MAX(all_ns, 1);
        struct overhead *overhead = &overheads[pair - pairs->items];

        if (is_off_cpu(pair_function(pair)->kind))
            allow_for_waiting(overhead, judgement->sides, pair, &judgement->cpu_overhead);
        judgement->functions[pair - pairs->items] = (struct function_verdict){
            judge(judgement,
                  (struct question){pair, SELF_TIME, FUNCTIONS_FALSE_ALARM * share,
                                    LEAST_FUNCTION_CHANGE, LEAST_IMPACT * all_ns, *overhead}),
            judge_calls(judgement, pair, pairs->count)};
        if (judgement->sides[OLD].sum.has_estimates != judgement->sides[NEW].sum.has_estimates &&
            is_estimated(pair))
            doubt(&judgement->functions[pair - pairs->items].self);
    }
}

struct change judge_total_time(const struct judgement *judgement, const struct function_pair *pair,
                               enum measure measure, struct call_turnover turnover, size_t picked)
{
    struct overhead overhead = total_overhead(judgement->sides, pair, turnover);

    if (measure == TOTAL_TIME)
        allow_for_waiting(&overhead, judgement->sides, pair, &judgement->cpu_overhead);
    return judge(judgement, (struct question){pair, measure, FALSE_ALARM / picked,
                                              LEAST_FUNCTION_CHANGE, .overhead = overhead});
}

static struct change judge_program(const struct judgement *judgement, enum measure measure,
                                   struct overhead overhead)
{
    return judge(judgement, (struct question){NULL, measure, FALSE_ALARM, LEAST_PROGRAM_CHANGE,
                                              .overhead = overhead});
}

/* A function that only samples have seen is not among the program's calls. */
static bool lacks_calls(const struct judgement *judgement, const struct function_pair *pair)
{
    for (int side = OLD; side < SIDES; side++) {
        if (pair && pair->sides[side] && pair->sides[side]->lacks_calls)
            return true;
        if (!pair && judgement->sides[side].sum.lacks_calls)
            return true;
    }
    return false;
}

struct change judge_calls(const struct judgement *judgement, const struct function_pair *pair,
                          size_t picked)
{
    if (lacks_calls(judgement, pair))
        return (struct change){.verdict = VERDICT_UNKNOWN};
    return judge(judgement, (struct question){pair, CALLS, FALSE_ALARM / picked,
                                              .least_share = LEAST_CALLS_CHANGE});
}

void judgement_init(struct judgement *judgement, const struct run_set *sides)
{
    *judgement = (struct judgement){
        .sides = sides,
        .has_cpu_time = !sides[OLD].sum.lacks_switches && !sides[NEW].sum.lacks_switches,
        .has_enough_runs = MIN(sides[OLD].runs.count, sides[NEW].runs.count) >= FEWEST_RUNS,
        .is_mixed = sides[OLD].is_mixed || sides[NEW].is_mixed,
        .in_turn = were_run_in_turn(sides)};
    match_functions(&sides[OLD].catalog, &sides[NEW].catalog, &judgement->pairs);
    if (judgement->has_enough_runs)
        allow_for_drift(judgement);
    judge_functions(judgement);
    judgement->program =
        judge_program(judgement, TOTAL_TIME, elapsed_overhead(sides, &judgement->cpu_overhead));
    if (judgement->has_cpu_time)
        judgement->program_cpu = judge_program(judgement, CPU_TIME, judgement->cpu_overhead);
    judgement->program_calls = judge_calls(judgement, NULL, 1);
    judgement->headline = (struct headline){.measure = TOTAL_TIME, .change = judgement->program};
}

void judgement_deinit(struct judgement *judgement)
{
    array_free(&judgement->pairs);
    free(judgement->functions);
    free(judgement->drift);
}
