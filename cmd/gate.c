#include "cmd/gate.h"

#include "cmd/message.h"
#include "cmd/view/diff_summary.h"
#include "utils/analysis/lookup.h"
#include "utils/base/units.h"

/* A null one is the whole program. */
typedef ARRAY(const struct function_pair *) subjects_t;

bool gate_parse_limit(struct gate *gate, const char *text, struct error *error)
{
    static const char *const kinds[] = {"time", "calls", NULL};
    const char *colon = strchr(text, ':');
    AUTO_FREE char *kind = colon ? copy_prefix(text, colon - text) : copy_text(kinds[0]);
    struct limit *limit;
    int index;

    if (!choose("the kind of limit", kind, kinds, &index, error))
        return false;
    limit = index ? &gate->calls : &gate->time;
    return limit->is_set = parse_percent(colon ? colon + 1 : text, &limit->percent, error);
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
    if (gate->time.is_set && !judgement->has_enough_runs)
        return fail(error,
                    "time needs at least %d runs a side ('ftr record --append'); with fewer, "
                    "use --fail-over calls:%g%%",
                    FEWEST_RUNS, gate->time.percent);
    return true;
}

static bool is_over(const struct function_pair *subject, const char *measure, struct change change,
                    struct limit limit, bool quiet)
{
    AUTO_FREE char *amount = change_text(&change);
    bool over = change.low > change.old * limit.percent / 100;

    if (over || !quiet)
        say("%s: the %s of %s %s %s, and the limit is %g%%", over ? "failed" : "passed", measure,
            subject ? pair_function(subject)->label : "the program",
            change.old <= 0 && change.estimate ? "went" : "changed by", amount, limit.percent);
    if (!over && !quiet && change.high > change.old * limit.percent / 100)
        say("these runs vary too much to rule out a change past the limit; more runs narrow the "
            "range");
    return over;
}

int gate_check(const struct gate *gate, const struct judgement *judgement, bool complete,
               bool quiet)
{
    subjects_t subjects = {0};
    struct error error;
    bool over = false;

    if (!can_decide(gate, judgement, complete, &error) ||
        !pick_subjects(gate, judgement, &subjects, &error)) {
        say("--fail-over cannot decide: %s", error.text);
        array_free(&subjects);
        return EXIT_UNUSABLE;
    }
    array_for_each(subject, &subjects) {
        if (gate->time.is_set)
            over |= is_over(*subject, "time", judge_total_time(judgement, *subject, subjects.count),
                            gate->time, quiet);
        if (gate->calls.is_set)
            over |= is_over(*subject, "calls", judge_calls(judgement, *subject, subjects.count),
                            gate->calls, quiet);
    }
    array_free(&subjects);
    return over ? EXIT_LIMIT_PASSED : 0;
}
