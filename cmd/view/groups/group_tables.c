#include "cmd/view/groups/group_tables.h"

#include <math.h>

#include "cmd/view/diff/diff_summary.h"
#include "cmd/view/table/shown_value.h"
#include "utils/base/units.h"

static const struct metric_alias aliases[] = {
    {"avg", {"total-avg", "total-avg", "self-avg"}},
    {"min", {"total-min", "total-min", "self-min"}},
    {"max", {"total-max", "total-max", "self-max"}},
    {"stdv", {"total-stdv", "total-stdv", "self-stdv"}},
    {"call", {"calls"}},
    {"value", {"name"}},
    {0},
};

static bool applies_to_groups(const struct metric *metric)
{
    if (metric->need == NEED_NOTHING)
        return metric->kind == VALUE_TIME || metric->basis || same_text(metric->key, "name");
    return metric->need == NEED_CALLS || metric->need == NEED_PERCENTILES ||
           metric->need == NEED_SWITCHES;
}

bool group_columns_init(struct group_columns *columns, const struct table_request *request,
                        const struct value_name *value, struct error *error)
{
    struct table_request own = *request;

    *columns = (struct group_columns){.set = function_metrics, .value = value};
    for (const struct metric *metric = function_metrics.metrics; metric->key; metric++)
        if (applies_to_groups(metric))
            array_add(&columns->metrics, *metric);
    array_add(&columns->metrics, {0});
    columns->set.metrics = columns->metrics.items;
    columns->set.aliases = aliases;
    columns->set.defaults[MODE_SUMS] = "total,calls,avg,p50,p99,max";
    columns->set.diff_defaults[MODE_SUMS] = "total,calls,p50,p99";
    own.profile = NULL;
    return column_choice_init(&columns->choice, &columns->set, &own, error);
}

void group_columns_deinit(struct group_columns *columns)
{
    column_choice_deinit(&columns->choice);
    array_free(&columns->metrics);
}

static struct profile_row row_of(const struct group_columns *columns,
                                 const struct value_group *group)
{
    return (struct profile_row){columns->profile, &columns->function, .stats = group->sides};
}

/* Numbers come first, in their order. */
static int compare_values(const char *a, const char *b)
{
    char *a_end, *b_end;
    long double first = strtold(a, &a_end), second = strtold(b, &b_end);
    bool is_number[] = {*a && !*a_end && !isnan(first), *b && !*b_end && !isnan(second)};

    if (is_number[0] != is_number[1])
        return is_number[0] ? -1 : 1;
    return (is_number[0] ? COMPARE(first, second) : 0) ?: strcmp(a, b);
}

int compare_report_groups(const struct value_group *a, const struct value_group *b,
                          const void *context)
{
    const struct group_columns *columns = context;
    struct profile_row first = row_of(columns, a), second = row_of(columns, b);
    int order = 0;

    array_for_each(key, &columns->choice.sort_keys)
        if ((order = (*key)->text ? compare_values(a->text, b->text)
                                  : metric_compare(*key, &first, &second)))
            break;
    return order;
}

static char *rest_text(const struct value_group *rest)
{
    return format_text("%s more value%s", count_text(rest->merged).text, plural(rest->merged));
}

char *group_label(const char *function, const struct value_name *value,
                  const struct value_group *group)
{
    AUTO_FREE char *rest = rest_text(group);
    AUTO_FREE char *label = group->merged ? format_text("%s(%s)", function, rest)
                            : *group->text
                                ? format_text("%s(%s=%s)", function, value->text, group->text)
                                : format_text("%s(no %s)", function, value->text);

    return printable_text(label);
}

/* JSON has the value first, and the other formats last. */
static void add_identity(struct table *table, const struct value_group *group)
{
    json_t *object = table_add_json(table, json_object);

    if (object)
        shown_value_to_json(object, group->text);
    if (object && group->merged)
        json_set_count(object, "merged", group->merged);
}

static void add_value_columns(struct table *table, const struct group_columns *columns)
{
    AUTO_FREE char *title = printable_text(columns->value->text);

    table_add_column(table, table->format == FORMAT_MARKDOWN ? "Value" : title, NULL, VALUE_TEXT,
                     0);
    table_add_column(table, NULL, "value", VALUE_TEXT, NO_JSON);
    table_add_column(table, NULL, "merged", VALUE_COUNT, NO_JSON | RARE_IN_CSV);
}

static void add_value_cells(struct table *table, const struct value_group *group)
{
    AUTO_FREE char *rest = rest_text(group), *words = format_text("(%s)", rest);

    if (*group->text)
        table_add_text(table, group->text);
    else
        table_add_words(table, group->merged ? words : "(not recorded)");
    table_add_shown_value(table, group->text);
    table_add_known(table, group->merged, group->merged, CELL_BLANK);
}

static void add_report_row(struct table *table, const struct group_columns *columns,
                           const metrics_t *metrics, const struct value_group *group)
{
    struct profile_row row = row_of(columns, group);

    add_identity(table, group);
    array_for_each(metric, metrics)
        if (!(*metric)->text)
            metric_add_cell(table, *metric, &row);
    add_value_cells(table, group);
}

void print_groups(const struct result *result, const struct group_columns *columns,
                  const struct value_groups *groups, bool with_rest)
{
    const metrics_t *metrics =
        result->format == FORMAT_JSON ? &columns->choice.numbers : &columns->choice.shown;
    struct table table;

    json_set_text(result->document, "function", columns->function.name);
    json_set_text(result->document, "by", columns->value->text);
    json_set_count(result->document, "values",
                   groups->kept.count + (groups->rest ? groups->rest->merged : 0));
    table = table_start(result, "groups");
    table_add_json_column(&table, "");
    array_for_each(metric, metrics)
        if (!(*metric)->text)
            metric_add_column(&table, *metric, 0);
    add_value_columns(&table, columns);
    array_for_each(group, &groups->kept)
        add_report_row(&table, columns, metrics, *group);
    if (with_rest && groups->rest)
        add_report_row(&table, columns, metrics, groups->rest);
    table_finish(&table);
}

static void add_side_cell(struct table *table, const metrics_t *metrics,
                          const struct profile_row *row)
{
    json_t *object = row->function ? table_add_json(table, json_object) : NULL;

    if (!row->function)
        table_add_blank(table, "");
    array_for_each(metric, metrics)
        if (object && metric_has_data(*metric, row))
            json_set_value(object, (*metric)->key, (*metric)->kind, metric_number(*metric, row));
}

static void add_verdict_cells(struct table *table, const struct diff_row *row)
{
    const struct change *time = &row->verdict->self;
    bool has_old = row->sides[OLD].function, has_new = row->sides[NEW].function;
    AUTO_FREE char *amount = change_text(time);
    json_t *object = table_add_json(table, json_object);

    if (object)
        change_to_json(object, time);
    table_add_known(table, has_old, time->old, CELL_BLANK);
    table_add_known(table, has_new, time->old + time->estimate, CELL_BLANK);
    table_add_words(table, !has_old ? "new" : !has_new ? "gone" : amount);
    table_add_words(table, verdict_name(time->verdict));
}

void print_group_diff(const struct result *result, const struct group_columns *columns,
                      const struct diff_policy *policy, const struct group_verdicts *verdicts,
                      bool by_verdict)
{
    const struct column_choice *choice = &columns->choice;
    const struct judgement *judgement = &verdicts->judgement;
    diff_rows_t rows =
        diff_rows(judgement, &choice->sort_keys, policy, by_verdict, choice->most_rows);
    struct table table = table_start(result, "groups");

    table_add_json_column(&table, "");
    table_add_json_column(&table, "old");
    table_add_json_column(&table, "new");
    table_add_json_column(&table, "per-call");
    table_add_column(&table, "Old call", "per-call-old", VALUE_TIME, NO_JSON);
    table_add_column(&table, "New call", "per-call-new", VALUE_TIME, NO_JSON);
    table_add_column(&table, "Change", NULL, VALUE_TEXT, 0);
    table_add_column(&table, judgement->has_enough_runs ? "Verdict" : NULL, "verdict", VALUE_TEXT,
                     0);
    array_for_each(metric, &choice->shown)
        if (!(*metric)->text)
            diff_add_columns(&table, *metric, policy);
    add_value_columns(&table, columns);
    array_for_each(row, &rows) {
        const struct value_group *group =
            verdicts->groups.items[row->verdict - judgement->functions].group;

        add_identity(&table, group);
        add_side_cell(&table, &choice->numbers, &row->sides[OLD]);
        add_side_cell(&table, &choice->numbers, &row->sides[NEW]);
        add_verdict_cells(&table, row);
        array_for_each(metric, &choice->shown)
            if (!(*metric)->text)
                diff_add_cells(&table, *metric, row, policy);
        add_value_cells(&table, group);
    }
    table_finish(&table);
    array_free(&rows);
}
