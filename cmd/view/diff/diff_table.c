#include "cmd/view/diff/diff_table.h"

#include <math.h>

#include "cmd/view/diff/diff_advice.h"
#include "cmd/view/diff/diff_summary.h"

struct ordering {
    const metrics_t *keys;
    const struct diff_policy *policy;
    bool by_verdict;
};

static const struct profile_row *either(const struct diff_row *row)
{
    return &row->sides[row->sides[NEW].function ? NEW : OLD];
}

static number_t value(const struct metric *metric, const struct diff_row *row, enum side side)
{
    return row->sides[side].function ? metric_number(metric, &row->sides[side]) : 0;
}

/* A column that is a percentage already changes by points. */
static bool in_percent(const struct metric *metric, const struct diff_policy *policy)
{
    return policy->percent && metric->kind != VALUE_PERCENT;
}

static number_t change(const struct metric *metric, const struct diff_row *row,
                       const struct diff_policy *policy)
{
    number_t old = value(metric, row, OLD), difference = value(metric, row, NEW) - old;

    if (!in_percent(metric, policy) || difference == 0)
        return difference;
    return old ? 100 * difference / old : INFINITY;
}

static number_t sort_value(const struct metric *metric, const struct diff_row *row,
                           const struct diff_policy *policy)
{
    if (policy->sort_side != SORT_CHANGE)
        return value(metric, row, policy->sort_side == SORT_OLD ? OLD : NEW);
    return policy->signed_order ? change(metric, row, policy) : fabsl(change(metric, row, policy));
}

static int compare_rows(const void *a, const void *b, void *argument)
{
    const struct ordering *ordering = argument;
    int by_verdict = ordering->by_verdict
                         ? compare_importance(((const struct diff_row *)a)->verdict,
                                              ((const struct diff_row *)b)->verdict)
                         : 0;

    if (by_verdict)
        return by_verdict;
    array_for_each(key, ordering->keys) {
        int order = (*key)->text ? metric_compare(*key, either(a), either(b))
                                 : COMPARE(sort_value(*key, b, ordering->policy),
                                           sort_value(*key, a, ordering->policy));

        if (order)
            return order;
    }
    return 0;
}

struct profile_row side_row(const struct run_set *sides, const struct function_pair *pair,
                            enum side side)
{
    const struct function *function = pair->sides[side];
    const struct profile *profile = &sides[side].sum;

    if (!function || stats_is_empty(&profile->functions.items[function->index]))
        return (struct profile_row){0};
    return (struct profile_row){profile, function, &profile->functions.items[function->index],
                                .per_run = true};
}

diff_rows_t diff_rows(const struct judgement *judgement, const metrics_t *sort_keys,
                      const struct diff_policy *policy, bool by_verdict, size_t most)
{
    struct ordering ordering = {sort_keys, policy, by_verdict};
    diff_rows_t rows = {0};

    array_for_each(pair, &judgement->pairs) {
        struct diff_row row = {
            {side_row(judgement->sides, pair, OLD), side_row(judgement->sides, pair, NEW)},
            &judgement->functions[pair - judgement->pairs.items]};

        if (either(&row)->function)
            array_add(&rows, row);
    }
    array_order(&rows, most, compare_rows, &ordering);
    return rows;
}

/* A function that is new has no percentages. */
json_t *change_to_json(json_t *values, const struct change *change)
{
    json_set_value(values, "old", VALUE_TIME, change->old);
    json_set_value(values, "change", VALUE_TIME, change->estimate);
    if (change->has_interval) {
        json_set_value(values, "low", VALUE_TIME, change->low);
        json_set_value(values, "high", VALUE_TIME, change->high);
    }
    if (change->has_interval && change->old > 0) {
        json_set_value(values, "low", VALUE_PERCENT, low_percent(change));
        json_set_value(values, "high", VALUE_PERCENT, high_percent(change));
    }
    return values;
}

void set_gate_outcome(json_t *document, enum outcome outcome)
{
    static const char *const outcomes[] = {NULL, "passed", "unknown", "failed"};

    if (outcome)
        json_set_text(document, "gate", outcomes[outcome]);
}

void set_verdicts(json_t *document, const struct judgement *judgement)
{
    const struct headline *headline = &judgement->headline;
    /* The verdict is on time, so it does not follow a limit on calls. */
    const struct change *leading =
        headline->measure == CALLS ? &judgement->program : &headline->change;

    json_set_text(document, "verdict", verdict_name(leading->verdict));
    set_gate_outcome(document, headline->gate);
    if (needs_advice(judgement)) {
        AUTO_FREE char *advice = recording_advice(judgement, false);

        json_set_text(document, "advice", advice);
    }
    json_set_text(change_to_json(json_set_object(document, "program"), &judgement->program),
                  "verdict", verdict_name(judgement->program.verdict));
    if (judgement->has_cpu_time)
        json_set_text(change_to_json(json_set_object(document, "cpu"), &judgement->program_cpu),
                      "verdict", verdict_name(judgement->program_cpu.verdict));
    json_set_count(document, "old_runs", judgement->sides[OLD].runs.count);
    json_set_count(document, "new_runs", judgement->sides[NEW].runs.count);
    json_set_value(document, "drift", VALUE_PERCENT, judgement->drift_percent);
}

static void add_part_column(struct table *table, const struct metric *metric, const char *part,
                            enum value_kind kind)
{
    AUTO_FREE char *title = format_text("%s %s", metric->title, part);
    AUTO_FREE char *key = format_text("%s-%s", metric->key, part);

    table_add_column(table, title, key, kind, NO_JSON);
}

void diff_add_columns(struct table *table, const struct metric *metric,
                      const struct diff_policy *policy)
{
    if (metric->text) {
        metric_add_column(table, metric, NO_JSON);
        return;
    }
    if (policy->full) {
        add_part_column(table, metric, "old", metric->kind);
        add_part_column(table, metric, "new", metric->kind);
    }
    add_part_column(table, metric, "change",
                    in_percent(metric, policy) ? VALUE_PERCENT : metric->kind);
}

static bool lacks_data(const struct metric *metric, const struct diff_row *row)
{
    return (row->sides[OLD].function && !metric_has_data(metric, &row->sides[OLD])) ||
           !metric_has_data(metric, either(row));
}

void diff_add_cells(struct table *table, const struct metric *metric, const struct diff_row *row,
                    const struct diff_policy *policy)
{
    if (metric->text) {
        metric_add_cell(table, metric, either(row));
        return;
    }
    for (int side = OLD; policy->full && side < SIDES; side++) {
        if (row->sides[side].function)
            metric_add_cell(table, metric, &row->sides[side]);
        else
            table_add_blank(table, "-");
    }
    if (lacks_data(metric, row))
        table_add_blank(table, "-");
    else if (isinf(change(metric, row, policy)))
        table_add_blank(table, "new");
    else
        table_add_change(table, change(metric, row, policy));
}

/* Each side has the counters of its own trace. */
static void add_side_cell(struct table *table, const struct profile_row *row)
{
    json_t *object = row->function ? table_add_json(table, json_object) : NULL;
    struct metric_set *set;

    if (!row->function)
        table_add_blank(table, "");
    if (!object)
        return;
    function_to_json(object, row->function);
    set = metric_set_create(&function_metrics, row->profile);
    for (const struct metric *metric = set->metrics; metric->key; metric++)
        if (!metric->text && metric_has_data(metric, row))
            json_set_value(object, metric->key, metric->kind, metric_number(metric, row));
    metric_set_destroy(set);
}

/* JSON has both sides whole, where the other formats have the chosen changes. */
static void add_json_cells(struct table *table, const struct diff_row *row)
{
    json_t *self;

    table_add_text(table, either(row)->function->name);
    add_side_cell(table, &row->sides[OLD]);
    add_side_cell(table, &row->sides[NEW]);
    table_add_words(table, verdict_name(row->verdict->self.verdict));
    if ((self = table_add_json(table, json_object)))
        change_to_json(self, &row->verdict->self);
}

void print_diff(const struct result *result, const struct column_choice *choice,
                const struct diff_policy *policy, const struct judgement *judgement,
                bool by_verdict)
{
    static const char *const json_keys[] = {"name", "old", "new", "verdict", "self"};
    diff_rows_t rows =
        diff_rows(judgement, &choice->sort_keys, policy, by_verdict, choice->most_rows);
    struct table table = table_start(result, "functions");

    for (size_t i = 0; i < COUNT_OF(json_keys); i++)
        table_add_json_column(&table, json_keys[i]);
    array_for_each(metric, &choice->shown) {
        if (same_text((*metric)->key, "name")) {
            table_add_column(&table, "Verdict", "verdict", VALUE_TEXT,
                             NO_JSON | only_if(judgement->has_enough_runs));
            table_add_column(&table, "Only in", "only-in", VALUE_TEXT, NO_JSON);
        }
        diff_add_columns(&table, *metric, policy);
    }
    array_for_each(row, &rows) {
        add_json_cells(&table, row);
        array_for_each(metric, &choice->shown) {
            if (same_text((*metric)->key, "name")) {
                table_add_words(&table, verdict_name(row->verdict->self.verdict));
                table_add_words(&table, !row->sides[OLD].function   ? "new"
                                        : !row->sides[NEW].function ? "old"
                                                                    : "");
            }
            diff_add_cells(&table, *metric, row, policy);
        }
    }
    table_finish(&table);
    array_free(&rows);
}
