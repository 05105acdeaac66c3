#include "cmd/gate.h"

#include "cmd/view/diff/diff_advice.h"
#include "cmd/view/diff/diff_summary.h"
#include "utils/base/units.h"
#include "utils/catalog/lookup.h"

/* Of a limit: an error of the tracer's that is smaller than this hides nothing. */
#define NOTABLE_ERROR 0.25
/* Of a time: runs whose noise is this large tell little. */
#define LARGE_NOISE 0.1

/* A null one is the whole program. */
typedef ARRAY(const struct function_pair *) subjects_t;

bool gate_parse_limit(struct gate *gate, const char *text, struct error *error)
{
    enum { OF_CALLS = 3 };
    const char *kinds[OF_CALLS + HEAP_WEIGHTS + 1] = {"time", "cpu", "calls"};
    const char *colon = strchr(text, ':');
    AUTO_FREE char *kind = colon ? copy_prefix(text, colon - text) : copy_text(kinds[0]);
    struct limit *limit;
    int index;

    memcpy(kinds + OF_CALLS, heap_weight_names, HEAP_WEIGHTS * sizeof *kinds);
    if (!choose("the kind of limit", kind, kinds, &index, error))
        return false;
    limit = index < OF_CALLS ? (struct limit *[]){&gate->time, &gate->cpu, &gate->calls}[index]
                             : &gate->heap[index - OF_CALLS];
    return limit->is_set = parse_percent(colon ? colon + 1 : text, &limit->percent, error);
}

bool gate_has_heap_limit(const struct gate *gate)
{
    for (size_t i = 0; i < COUNT_OF(gate->heap); i++)
        if (gate->heap[i].is_set)
            return true;
    return false;
}

/* A trace also names the functions that ran only outside the range that is read. */
static bool ran(const struct run_set *side, const struct function *function)
{
    return function && !stats_is_empty(&side->sum.functions.items[function->index]);
}

static bool pick_subjects(const struct gate *gate, const struct judgement *judgement,
                          subjects_t *subjects, struct error *error)
{
    const function_pairs_t *pairs = &judgement->pairs;
    AUTO_FREE struct function **functions = allocate(pairs->count, sizeof *functions);
    AUTO_FREE bool *chosen = allocate(pairs->count, sizeof *chosen);

    for (size_t i = 0; i < pairs->count; i++)
        functions[i] = pair_function(&pairs->items[i]);
    array_for_each(typed, &gate->functions)
        if (!find_functions(functions, pairs->count, *typed, chosen, error))
            return false;
    for (size_t i = 0; i < pairs->count; i++) {
        if (chosen[i] && !ran(&judgement->sides[NEW], pairs->items[i].sides[NEW]))
            return fail(
                error,
                "%s is not called in the new trace; is it renamed, inlined, or outside the range?",
                functions[i]->label);
        if (chosen[i])
            array_add(subjects, &pairs->items[i]);
    }
    if (!gate->functions.count)
        array_add(subjects, NULL);
    return true;
}

static bool can_decide(const struct gate *gate, const struct judgement *judgement, bool complete,
                       struct error *error)
{
    if (!complete)
        return fail(error, "a trace is incomplete; record it again");
    if (judgement->is_mixed)
        return fail(error, "the filters were replaced during a run; choose one stretch with -r");
    for (int side = OLD; side < SIDES; side++) {
        array_for_each(run, &judgement->sides[side].runs) {
            const struct run_end *first = &judgement->sides[OLD].runs.items[0].end;

            if (!run->calls)
                return fail(error,
                            "a run of the %s trace has no calls; widen the range and the filters, "
                            "or record it again",
                            side == OLD ? "old" : "new");
            /* A run that crashes early looks fast. */
            if (run->end.outcome != first->outcome || run->end.code != first->code)
                return fail(error, "the runs did not all end alike; 'ftr info' shows how each did");
        }
    }
    if ((gate->time.is_set || gate->cpu.is_set) && !judgement->has_enough_runs)
        return fail(error,
                    "time needs at least %d runs a side ('ftr record --append'); with fewer, "
                    "use --fail-over calls:%g%%",
                    FEWEST_RUNS, gate->time.is_set ? gate->time.percent : gate->cpu.percent);
    if (gate->calls.is_set &&
        (judgement->sides[OLD].sum.lacks_calls || judgement->sides[NEW].sum.lacks_calls))
        return fail(error, "some calls were not counted; record with --profile and no --ring, and "
                           "compare without a range or a filter on calls");
    if (gate->cpu.is_set && !judgement->has_cpu_time)
        return fail(error, "CPU time needs the time off the CPU of every run; record and compare "
                           "without --no-sched");
    return true;
}

/*
 * Whether the change would be past the limit if the hooks cost what is least in its favour. Where
 * they matter, their time adds to the noise as well, so only half of that is allowed for.
 */
static bool tracer_could_hide(const struct change *change, double limit_percent)
{
    double limit = limit_percent / 100, allowed = limit * change->old;
    double error = change->tracer_error.above + limit * change->old_error.below;
    double noise = error > NOTABLE_ERROR * allowed ? change->noise / 2 : change->noise;

    if (!error || high_percent(change) <= limit_percent)
        return false;
    return change->depends_on_hooks || change->estimate - noise + error > allowed;
}

/* Whether the change is likely past the limit, although the runs vary too much to show it. */
static bool noise_could_hide(const struct change *change, double limit_percent)
{
    double excess = change->estimate - change->old * limit_percent / 100;

    return excess > (change->noise > LARGE_NOISE * change->old ? 0 : change->noise / 2);
}

static struct headline check_limit(const struct function_pair *subject, enum measure measure,
                                   struct change change, struct limit limit)
{
    struct headline check = {subject, measure, change, OUTCOME_PASSED, limit.percent};

    if (change.low > (change.old + change.old_error.above) * limit.percent / 100)
        check.gate = OUTCOME_FAILED;
    else if (tracer_could_hide(&change, limit.percent))
        check.gate = OUTCOME_UNKNOWN;
    /* Whatever the hooks cost, no change past the limit is shown. */
    if (check.gate == OUTCOME_PASSED && change.depends_on_hooks)
        check.change.verdict = VERDICT_SAME;
    check.change.depends_on_hooks = check.gate == OUTCOME_UNKNOWN;
    if (check.gate == OUTCOME_PASSED && measure != CALLS &&
        noise_could_hide(&change, limit.percent))
        check.gate = OUTCOME_UNKNOWN;
    return check;
}

/* On a busy machine the threads' wait for a CPU is noise that can hide any amount of new work. */
static bool cpu_time_tells_more(const struct judgement *judgement, double limit_percent)
{
    const struct change *cpu = &judgement->program_cpu;

    return (judgement->sides[OLD].has_threads || judgement->sides[NEW].has_threads) &&
           cpu->verdict == VERDICT_SLOWER && change_percent(cpu, cpu->estimate) > limit_percent;
}

static struct headline check_elapsed_time(const struct judgement *judgement, struct limit limit)
{
    struct headline check = check_limit(NULL, TOTAL_TIME, judgement->program, limit);

    if (check.gate == OUTCOME_PASSED && high_percent(&check.change) > limit.percent &&
        cpu_time_tells_more(judgement, limit.percent))
        check.gate = OUTCOME_UNKNOWN;
    return check;
}

static void check_program(const struct gate *gate, const struct judgement *judgement,
                          checks_t *checks)
{
    if (gate->time.is_set)
        array_add(checks, check_elapsed_time(judgement, gate->time));
    if (gate->cpu.is_set)
        array_add(checks, check_limit(NULL, CPU_TIME, judgement->program_cpu, gate->cpu));
}

static void check_functions(const struct gate *gate, const struct judgement *judgement,
                            const struct trace *traces, const subjects_t *subjects,
                            checks_t *checks)
{
    struct change_trees trees;

    change_trees_init(&trees, judgement, traces);
    array_for_each(subject, subjects) {
        struct call_turnover turnover = find_turnover(&trees, *subject - judgement->pairs.items);

        for (enum measure measure = TOTAL_TIME; measure <= CPU_TIME; measure++) {
            struct limit limit = measure == CPU_TIME ? gate->cpu : gate->time;

            if (limit.is_set)
                array_add(checks, check_limit(*subject, measure,
                                              judge_total_time(judgement, *subject, measure,
                                                               turnover, subjects->count),
                                              limit));
        }
    }
    change_trees_deinit(&trees);
}

static void make_checks(const struct gate *gate, const struct judgement *judgement,
                        const struct trace *traces, const subjects_t *subjects, checks_t *checks)
{
    if (!gate->functions.count)
        check_program(gate, judgement, checks);
    else if (gate->time.is_set || gate->cpu.is_set)
        check_functions(gate, judgement, traces, subjects, checks);
    array_for_each(subject, subjects)
        if (gate->calls.is_set)
            array_add(checks,
                      check_limit(*subject, CALLS,
                                  judge_calls(judgement, *subject, subjects->count), gate->calls));
}

/* A group that is new cannot be slower, and a minor one can only fail. */
static void check_group(const struct judged_group *group, struct headline check, checks_t *checks)
{
    if (check.measure != CALLS && !check.change.has_interval)
        check.gate = group->is_new ? OUTCOME_NONE : OUTCOME_UNKNOWN;
    if (check.gate == OUTCOME_FAILED || (check.gate && !group->is_minor))
        array_add(checks, check);
}

static bool check_groups(const struct gate *gate, const struct group_verdicts *groups,
                         checks_t *checks, struct error *error)
{
    if (array_last(&groups->groups)->group->merged)
        return fail(error, "there are too many values to judge each; choose some with -F and if:");
    array_for_each(group, &groups->groups) {
        const struct function_pair *pair = &groups->judgement.pairs.items[group->function.index];
        const struct function_verdict *verdict =
            &groups->judgement.functions[group->function.index];

        if (gate->time.is_set)
            check_group(group, check_limit(pair, TOTAL_TIME, verdict->self, gate->time), checks);
        if (gate->cpu.is_set)
            check_group(group, check_limit(pair, CPU_TIME, group->cpu, gate->cpu), checks);
        if (gate->calls.is_set)
            check_group(group, check_limit(pair, CALLS, verdict->calls, gate->calls), checks);
    }
    return checks->count || fail(error, "no value has 1%% of the time in both traces");
}

static void set_headline(struct headline *headline, const struct gate_result *result)
{
    array_for_each(check, &result->checks)
        if (check->gate > headline->gate)
            *headline = *check;
    headline->gate = result->outcome;
    if (result->outcome == OUTCOME_UNKNOWN)
        headline->change.verdict = VERDICT_UNKNOWN;
    /* A limit may be smaller than the least change that gets a verdict by itself. */
    if (result->outcome == OUTCOME_FAILED)
        headline->change.verdict = VERDICT_SLOWER;
}

struct gate_result gate_decide(const struct gate *gate, struct judgement *judgement,
                               const struct group_verdicts *groups, const struct trace *traces,
                               bool complete)
{
    struct gate_result result = {OUTCOME_NONE, {0}, {{0}}};
    subjects_t subjects = {0};

    if (!gate_is_set(gate))
        return result;
    if (!can_decide(gate, judgement, complete, &result.refusal) ||
        !(groups->groups.count ? check_groups(gate, groups, &result.checks, &result.refusal)
                               : pick_subjects(gate, judgement, &subjects, &result.refusal)))
        result.outcome = OUTCOME_UNKNOWN;
    else if (!groups->groups.count)
        make_checks(gate, judgement, traces, &subjects, &result.checks);
    array_for_each(check, &result.checks)
        result.outcome = MAX(result.outcome, check->gate);
    set_headline(&judgement->headline, &result);
    array_free(&subjects);
    return result;
}

static void describe_check(texts_t *notes, const struct headline *check,
                           const struct judgement *judgement, bool quiet)
{
    static const char *const leads[] = {[OUTCOME_PASSED] = "passed",
                                        [OUTCOME_UNKNOWN] = "--fail-over cannot decide",
                                        [OUTCOME_FAILED] = "failed"};
    const struct change *change = &check->change;
    AUTO_FREE char *amount = change_text(change), *advice = recording_advice(judgement, false);

    if (check->gate == OUTCOME_PASSED && quiet)
        return;
    texts_add(notes, "%s: the %s of %s %s %s, and the limit is %g%%", leads[check->gate],
              measure_name(check->measure),
              check->pair ? pair_function(check->pair)->label : "the program",
              change->old <= 0 && change->estimate ? "went" : "changed by", amount,
              check->limit_percent);
    if (check->gate == OUTCOME_PASSED && high_percent(change) > check->limit_percent)
        texts_add(notes, "these runs vary too much to rule out a change past the limit; more runs "
                         "narrow the range");
    if (check->gate != OUTCOME_UNKNOWN)
        return;
    if (!change->has_interval && check->measure != CALLS)
        texts_add(notes, "fewer than %d runs of a side have such a call", FEWEST_RUNS);
    else if (change->depends_on_hooks)
        texts_add(notes, "the tracer's own cost could put it on either side of the limit. %s",
                  advice);
    else if (!check->pair && check->measure == TOTAL_TIME &&
             cpu_time_tells_more(judgement, check->limit_percent))
        texts_add(notes,
                  "the CPU time is past the limit, and the elapsed time varies too much to tell; "
                  "record more runs, or use --fail-over cpu:%g%%",
                  check->limit_percent);
    else
        texts_add(notes,
                  "these runs vary too much to tell; record more of them, or on a quieter machine");
}

void gate_describe(texts_t *notes, const struct gate_result *result,
                   const struct judgement *judgement, bool quiet)
{
    if (result->outcome == OUTCOME_UNKNOWN && !result->checks.count)
        texts_add(notes, "--fail-over cannot decide: %s", result->refusal.text);
    array_for_each(check, &result->checks)
        describe_check(notes, check, judgement, quiet);
}
