#include "cmd/view/diff/diff_table.h"

#include <math.h>

#include "cmd/view/diff/diff_advice.h"
#include "cmd/view/diff/diff_summary.h"

struct ordering {
    const columns_t *keys;
    const struct diff_policy *policy;
    bool by_verdict;
};

static const struct row *either(const struct diff_row *row)
{
    return &row->sides[row->sides[NEW].function ? NEW : OLD];
}

static number_t value(const struct column *column, const struct diff_row *row, enum side side)
{
    return row->sides[side].function ? column_number(column, &row->sides[side]) : 0;
}

/* A column that is a percentage already changes by points. */
static bool in_percent(const struct column *column, const struct diff_policy *policy)
{
    return policy->percent && column->kind != VALUE_PERCENT;
}

static number_t change(const struct column *column, const struct diff_row *row,
                       const struct diff_policy *policy)
{
    number_t old = value(column, row, OLD), difference = value(column, row, NEW) - old;

    if (!in_percent(column, policy) || difference == 0)
        return difference;
    return old ? 100 * difference / old : INFINITY;
}

static number_t sort_value(const struct column *column, const struct diff_row *row,
                           const struct diff_policy *policy)
{
    if (policy->sort_side != SORT_CHANGE)
        return value(column, row, policy->sort_side == SORT_OLD ? OLD : NEW);
    return policy->signed_order ? change(column, row, policy) : fabsl(change(column, row, policy));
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
        int order = (*key)->text ? column_compare(*key, either(a), either(b))
                                 : COMPARE(sort_value(*key, b, ordering->policy),
                                           sort_value(*key, a, ordering->policy));

        if (order)
            return order;
    }
    return 0;
}

struct row side_row(const struct run_set *sides, const struct function_pair *pair, enum side side)
{
    const struct function *function = pair->sides[side];
    const struct profile *profile = &sides[side].sum;

    if (!function || stats_is_empty(&profile->functions.items[function->index]))
        return (struct row){0};
    return (struct row){profile, function, &profile->functions.items[function->index],
                        .per_run = true};
}

static void collect_rows(const struct judgement *judgement, diff_rows_t *rows)
{
    array_for_each(pair, &judgement->pairs) {
        struct diff_row row = {
            {side_row(judgement->sides, pair, OLD), side_row(judgement->sides, pair, NEW)},
            &judgement->functions[pair - judgement->pairs.items]};

        if (either(&row)->function)
            array_add(rows, row);
    }
}

diff_rows_t diff_rows(const struct judgement *judgement, const columns_t *sort_keys,
                      const struct diff_policy *policy, bool by_verdict)
{
    struct ordering ordering = {sort_keys, policy, by_verdict};
    diff_rows_t rows = {0};

    collect_rows(judgement, &rows);
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof *rows.items, compare_rows, &ordering);
    return rows;
}

/* A function that is new has no percentages. */
static json_t *set_change(json_t *object, const char *key, const struct change *change)
{
    json_t *values = allocated(json_object());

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
    json_object_set_new(object, key, values);
    return values;
}

static void set_verdicts(json_t *document, const struct judgement *judgement)
{
    static const char *const outcomes[] = {NULL, "passed", "unknown", "failed"};
    const struct headline *headline = &judgement->headline;
    /* The verdict is on time, so it does not follow a limit on calls. */
    const struct change *leading =
        headline->measure == CALLS ? &judgement->program : &headline->change;

    json_set_text(document, "verdict", verdict_name(leading->verdict));
    if (headline->gate)
        json_set_text(document, "gate", outcomes[headline->gate]);
    if (needs_advice(judgement)) {
        AUTO_FREE char *advice = recording_advice(judgement, false);

        json_set_text(document, "advice", advice);
    }
    json_set_text(set_change(document, "program", &judgement->program), "verdict",
                  verdict_name(judgement->program.verdict));
    if (judgement->has_cpu_time)
        json_set_text(set_change(document, "cpu", &judgement->program_cpu), "verdict",
                      verdict_name(judgement->program_cpu.verdict));
}

static void print_json(const struct output *output, const struct judgement *judgement,
                       const diff_rows_t *rows, struct completeness completeness)
{
    json_t *document = json_document(completeness), *list;

    set_verdicts(document, judgement);
    json_set_count(document, "old_runs", judgement->sides[OLD].runs.count);
    json_set_count(document, "new_runs", judgement->sides[NEW].runs.count);
    json_set_value(document, "drift", VALUE_PERCENT, judgement->drift_percent);
    list = json_add_list(document, "functions");
    array_for_each(row, rows) {
        json_t *object = json_add_object(list);

        json_set_text(object, "name", either(row)->function->name);
        for (int side = OLD; side < SIDES; side++) {
            json_t *values = row->sides[side].function ? allocated(json_object()) : json_null();

            if (row->sides[side].function)
                row_to_json(values, &function_columns, &row->sides[side]);
            json_object_set_new(object, side == OLD ? "old" : "new", values);
        }
        json_set_text(object, "verdict", verdict_name(row->verdict->self.verdict));
        set_change(object, "self", &row->verdict->self);
    }
    json_finish(document, output);
}

static void add_heading(struct table *table, const struct column *column, const char *part,
                        enum value_kind kind)
{
    AUTO_FREE char *title = format_text("%s %s", column->title, part);
    AUTO_FREE char *key = format_text("%s-%s", column->key, part);

    table_add_heading(table, title, key, kind);
}

void diff_add_headings(struct table *table, const struct column *column,
                       const struct diff_policy *policy)
{
    if (column->text) {
        table_add_heading(table, column->title, column->key, column->kind);
        return;
    }
    if (policy->full) {
        add_heading(table, column, "old", column->kind);
        add_heading(table, column, "new", column->kind);
    }
    add_heading(table, column, "change", in_percent(column, policy) ? VALUE_PERCENT : column->kind);
}

static bool lacks_data(const struct column *column, const struct diff_row *row)
{
    return (row->sides[OLD].function && !column_has_data(column, &row->sides[OLD])) ||
           !column_has_data(column, either(row));
}

void diff_add_cells(struct table *table, const struct column *column, const struct diff_row *row,
                    const struct diff_policy *policy)
{
    if (column->text) {
        column_add_cell(table, column, either(row));
        return;
    }
    for (int side = OLD; policy->full && side < SIDES; side++) {
        if (row->sides[side].function)
            column_add_cell(table, column, &row->sides[side]);
        else
            table_add_blank(table, "-");
    }
    if (lacks_data(column, row))
        table_add_blank(table, "-");
    else if (isinf(change(column, row, policy)))
        table_add_blank(table, "new");
    else
        table_add_change(table, in_percent(column, policy) ? VALUE_PERCENT : column->kind,
                         change(column, row, policy));
}

static void print_table(const struct output *output, const struct table_plan *plan,
                        const struct diff_policy *policy, const diff_rows_t *rows,
                        bool with_verdicts)
{
    struct table table = {.format = plan->format};

    array_for_each(column, &plan->shown) {
        if (same_text((*column)->key, "name") && with_verdicts)
            table_add_heading(&table, "Verdict", "verdict", VALUE_TEXT);
        if (same_text((*column)->key, "name"))
            table_add_heading(&table, "Only in", "only-in", VALUE_TEXT);
        diff_add_headings(&table, *column, policy);
    }
    array_for_each(row, rows) {
        array_for_each(column, &plan->shown) {
            if (same_text((*column)->key, "name") && with_verdicts)
                table_add_words(&table, verdict_name(row->verdict->self.verdict));
            if (same_text((*column)->key, "name"))
                table_add_words(&table, !row->sides[OLD].function   ? "new"
                                        : !row->sides[NEW].function ? "old"
                                                                    : "");
            diff_add_cells(&table, *column, row, policy);
        }
    }
    table_finish(&table, output);
}

void print_diff(const struct output *output, const struct table_plan *plan,
                const struct diff_policy *policy, const struct judgement *judgement,
                bool by_verdict, struct completeness completeness)
{
    diff_rows_t rows = diff_rows(judgement, &plan->sort_keys, policy, by_verdict);

    rows.count = MIN(rows.count, plan->most_rows);
    if (plan->format == FORMAT_JSON)
        print_json(output, judgement, &rows, completeness);
    else
        print_table(output, plan, policy, &rows, judgement->has_enough_runs);
    array_free(&rows);
}
