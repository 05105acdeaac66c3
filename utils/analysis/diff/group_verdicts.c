#include "utils/analysis/diff/group_verdicts.h"

/* Of the function's time. */
#define MINOR_SHARE 0.01

_Static_assert((int)GROUP_SIDES == (int)SIDES, "a group has sums for each side");

/* The whole judgement, as it would be if a group were the only function. */
struct group_question {
    struct judgement judgement;
    struct run_set sides[SIDES];
    ARRAY(struct run_function) values;
    ARRAY(double) drift;
};

static struct run_function values_per_call(const struct group_run *run, bool is_compensated)
{
    enum group_timing timing = is_compensated ? AS_MEASURED : AS_SHOWN;
    double calls = MAX(run->calls, 1);

    return (struct run_function){
        .total = {run->working_ns[timing] / calls, run->asleep_ns[timing] / calls},
        .calls = run->calls,
        .total_taken_ns = ((double)run->working_ns[timing] - run->working_ns[AS_SHOWN]) / calls};
}

/* A run without a call of the group says how many there are, but not how long they take. */
static void question_init(struct group_question *question, const struct judgement *whole,
                          const struct value_group *group, enum measure measure)
{
    size_t runs = whole->sides[OLD].runs.count + whole->sides[NEW].runs.count, index = 0;
    struct overhead *hooks = &question->judgement.cpu_overhead;
    double calls = MAX((double)(group->sides[OLD].calls + group->sides[NEW].calls) / runs, 1);

    *question = (struct group_question){.judgement = *whole};
    array_reserve(&question->values, runs);
    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &whole->sides[side].runs) {
            const struct group_run *sums = &group->runs[index++];

            if (!sums->calls && measure != CALLS)
                continue;
            array_add(&question->values, values_per_call(sums, sums->working_ns[AS_MEASURED]));
            array_add(&question->sides[side].runs, *run);
            array_last(&question->sides[side].runs)->functions = array_last(&question->values);
            if (whole->drift)
                array_add(&question->drift, whole->drift[index - 1]);
        }
        question->judgement.has_enough_runs &= question->sides[side].runs.count >= FEWEST_RUNS;
    }
    question->judgement.sides = question->sides;
    question->judgement.drift = question->drift.items;
    *hooks = (struct overhead){{hooks->taken[OLD] / calls},
                               .old.below = hooks->old.below / calls,
                               .added = hooks->added / calls,
                               .removed = hooks->removed / calls};
}

static struct change judge_group(const struct judgement *whole, const struct value_group *group,
                                 enum measure measure, size_t count)
{
    struct function only = {0};
    const struct function_pair pair = {{&only, &only}};
    double old_ns = time_average_ns(&group->sides[OLD].total, group->sides[OLD].calls);
    double new_ns = time_average_ns(&group->sides[NEW].total, group->sides[NEW].calls);
    struct change change = {old_ns, new_ns - old_ns, new_ns - old_ns, new_ns - old_ns,
                            .verdict = VERDICT_UNKNOWN};
    struct group_question question;

    question_init(&question, whole, group, measure);
    if (measure == CALLS)
        change = judge_calls(&question.judgement, &pair, count);
    else if (group->sides[OLD].calls && group->sides[NEW].calls)
        change =
            judge_total_time(&question.judgement, &pair, measure, (struct call_turnover){0}, count);
    array_free(&question.sides[OLD].runs);
    array_free(&question.sides[NEW].runs);
    array_free(&question.values);
    array_free(&question.drift);
    return change;
}

static void find_minor_groups(struct group_verdicts *verdicts)
{
    double all_ns[SIDES] = {0, 0};

    for (int side = OLD; side < SIDES; side++)
        array_for_each(stats, &verdicts->sides[side].sum.functions)
            all_ns[side] += stats_total_ns(stats);
    array_for_each(judged, &verdicts->groups)
        judged->is_minor = stats_total_ns(&judged->group->sides[OLD]) < MINOR_SHARE * all_ns[OLD] &&
                           stats_total_ns(&judged->group->sides[NEW]) < MINOR_SHARE * all_ns[NEW];
}

void group_verdicts_init(struct group_verdicts *verdicts, const struct judgement *whole,
                         const struct value_groups *groups, const struct function *function)
{
    struct judgement *judgement = &verdicts->judgement;

    *verdicts = (struct group_verdicts){0};
    array_for_each(group, &groups->kept)
        array_add(&verdicts->groups, {*group, .function = *function});
    if (groups->rest)
        array_add(&verdicts->groups, {groups->rest, .function = *function});
    *judgement = (struct judgement){
        verdicts->sides, .has_enough_runs = whole->has_enough_runs,
        .functions = allocate(verdicts->groups.count, sizeof *judgement->functions)};
    for (int side = OLD; side < SIDES; side++)
        verdicts->sides[side].sum =
            (struct profile){.runs = whole->sides[side].sum.runs,
                             .lacks_switches = whole->sides[side].sum.lacks_switches};
    array_for_each(judged, &verdicts->groups) {
        const struct value_group *group = judged->group;
        size_t count = verdicts->groups.count;

        judged->function.index = judged - verdicts->groups.items;
        judged->function.label = NULL;
        judged->is_new = !group->sides[OLD].calls;
        judged->cpu = judge_group(whole, group, CPU_TIME, count);
        judgement->functions[judged->function.index] = (struct function_verdict){
            judge_group(whole, group, TOTAL_TIME, count), judge_group(whole, group, CALLS, count)};
        array_add(&judgement->pairs, {{&judged->function, &judged->function}});
        for (int side = OLD; side < SIDES; side++)
            array_add(&verdicts->sides[side].sum.functions, group->sides[side]);
    }
    find_minor_groups(verdicts);
}

void group_verdicts_deinit(struct group_verdicts *verdicts)
{
    array_for_each(judged, &verdicts->groups)
        free(judged->function.label);
    array_free(&verdicts->groups);
    for (int side = OLD; side < SIDES; side++)
        array_free(&verdicts->sides[side].sum.functions);
    judgement_deinit(&verdicts->judgement);
}
