#include "cmd/group_by.h"

#include "cmd/base/message.h"
#include "cmd/input.h"
#include "utils/base/units.h"
#include "utils/catalog/lookup.h"

/* Without -n. Any further values are merged into one row. */
enum { MOST_REPORTED = 10000, MOST_COMPARED = 1000 };

struct group_report {
    const struct table_options *options;
    struct group_columns columns;
    struct value_groups groups;
    struct group_findings findings;
};

void say_value_is_lacking(const struct group_by *by, const char *trace, const texts_t *names)
{
    AUTO_FREE char *option = value_option(&by->value, by->function);
    bytes_t list = {0};

    array_for_each(name, names)
        bytes_put_item(&list, ", ", *name);
    say("no call of %s in %s has a value for %s%s%s; record it with 'ftr record' and %s",
        by->function, trace, by->value.text, list.count ? ", only for " : "", bytes_as_text(&list),
        option);
    array_free(&list);
}

/* Returns the first of them, or null. The caller frees `chosen`. */
static const struct function *choose_function(const struct catalog *catalog, const char *typed,
                                              bool **chosen, struct error *error)
{
    size_t first = 0;

    *chosen = allocate(catalog->functions.count, sizeof **chosen);
    if (!find_one_function(catalog->functions.items, catalog->functions.count, typed, *chosen,
                           error))
        return NULL;
    while (!(*chosen)[first])
        first++;
    return catalog->functions.items[first];
}

/* An empty table, or one row for all the calls, would look like an answer. */
static bool check_findings(const struct group_by *by, const char *trace,
                           const struct catalog *catalog, const struct group_findings *findings)
{
    AUTO_FREE bool *chosen = NULL;
    struct error error;
    const struct function *function = choose_function(catalog, by->function, &chosen, &error);

    if (!function)
        say("%s", error.text);
    else if (!findings->calls || function->lacks_durations)
        say_not_called(catalog, chosen);
    else if (!findings->has_value)
        say_value_is_lacking(by, trace, &findings->names);
    else
        return true;
    return false;
}

static bool finish_groups(struct value_groups *groups, const struct function *function,
                          bool repeats_time, texts_t *warnings)
{
    struct error error;

    if (!value_groups_finish(groups, &error)) {
        say("%s", error.text);
        return false;
    }
    if (groups->has_cut_text)
        texts_add(warnings, "the strings that end in ... were cut, so one row can stand for "
                            "several; record with a larger --max-string");
    if (repeats_time)
        texts_add(warnings,
                  "%s calls itself, and by result each call counts in full, so a total can have "
                  "the same time more than once",
                  function->label);
    if (function->muted)
        texts_add(warnings, "%s was muted: these are only its calls before that", function->label);
    return true;
}

/* A file of a series may lack the function, so check_findings has the last word. */
static bool group_trace(struct summed_traces *sum, void *context)
{
    struct group_report *report = context;
    const struct group_by *by = &report->options->group_by;
    AUTO_FREE bool *chosen = NULL;
    const struct function *function;
    struct error error;

    name_functions(sum->catalog.functions.items, sum->catalog.functions.count,
                   report->options->view.names);
    function = choose_function(&sum->catalog, by->function, &chosen, &error);
    if (!function)
        return true;
    report->columns.function = *function;
    read_value_groups(
        &report->groups,
        &(struct group_source){&sum->last, sum->last_indexes, chosen, .value = &by->value},
        &report->findings);
    return true;
}

static int show_report(const struct group_report *report, const struct health *health)
{
    const struct table_options *options = report->options;
    struct output output;
    struct result result;
    int status;

    output_open(&output, &options->view.output);
    result = result_start(&output, options->request.format, health_summary(health));
    print_groups(&result, &report->columns, &report->groups,
                 options->request.most_rows == SIZE_MAX);
    result_finish(&result);
    status = output_close(&output);
    if (options->view.quiet || output.reader_left)
        return status;
    note_distortions(report->columns.profile, false);
    if (report->groups.rest && options->request.most_rows == SIZE_MAX)
        say("the last row is the sum of the other %s values; -n shows more or fewer",
            count_text(report->groups.rest->merged).text);
    return status;
}

int report_groups(struct table_options *options)
{
    size_t rows = options->request.most_rows;
    struct group_report report = {options,
                                  .groups = {rows == SIZE_MAX ? MOST_REPORTED : rows,
                                             compare_report_groups, .context = &report.columns}};
    struct summed_traces sum = {
        .profile.wants_only_sums = true, .visit = group_trace, .context = &report};
    const char *name =
        options->traces.paths.count > 1 ? "these traces" : *options->traces.paths.items;
    struct health health = {0};
    int status = EXIT_UNUSABLE;
    struct error error;
    bool has_columns =
        group_columns_init(&report.columns, &options->request, &options->group_by.value, &error);

    report.columns.profile = &sum.profile;
    if (!has_columns)
        say("%s", error.text);
    else if (input_sum(&sum, &options->traces, &health) &&
             check_findings(&options->group_by, name, &sum.catalog, &report.findings) &&
             finish_groups(&report.groups, &report.columns.function, report.findings.repeats_time,
                           &health.warnings))
        status = show_report(&report, &health);
    warn_all(&health.warnings);
    texts_free(&report.findings.names);
    value_groups_deinit(&report.groups);
    group_columns_deinit(&report.columns);
    summed_traces_deinit(&sum);
    return status;
}

static int compare_by_time(const struct value_group *a, const struct value_group *b,
                           const void *context)
{
    (void)context;
    return COMPARE(stats_total_ns(&b->sides[OLD]) + stats_total_ns(&b->sides[NEW]),
                   stats_total_ns(&a->sides[OLD]) + stats_total_ns(&a->sides[NEW]))
               ?: strcmp(a->text, b->text);
}

/* Returns the function, or null. A verdict needs the times as measured too. */
static const struct function *group_side(struct value_groups *groups, const struct group_by *by,
                                         const struct run_set *sides, const struct trace *traces,
                                         enum side side, bool *repeats_time)
{
    const struct trace measured = trace_as_measured(&traces[side]);
    AUTO_FREE bool *chosen = NULL;
    struct error error;
    const struct function *function =
        choose_function(&sides[side].catalog, by->function, &chosen, &error);
    struct group_source source = {&traces[side],
                                  sides[side].indexes,
                                  chosen,
                                  &by->value,
                                  side == NEW ? sides[OLD].runs.count : 0,
                                  side,
                                  AS_SHOWN};
    struct group_findings findings = {0};

    if (!function) {
        say("%s: %s", traces[side].path, error.text);
        return NULL;
    }
    read_value_groups(groups, &source, &findings);
    if (!check_findings(by, traces[side].path, &sides[side].catalog, &findings)) {
        function = NULL;
    } else if (traces[side].timing.compensate) {
        source.trace = &measured;
        source.timing = AS_MEASURED;
        read_value_groups(groups, &source, &findings);
    }
    *repeats_time |= findings.repeats_time;
    texts_free(&findings.names);
    return function;
}

/* A group that is slower matters more than one that is faster, and then by its part of a run. */
static void lead_with_change(struct judgement *judgement, const struct group_verdicts *verdicts)
{
    const struct judgement *groups = &verdicts->judgement;
    bool leads_with_slower = false;
    double most_ns = 0;

    for (size_t i = 0; i < groups->pairs.count; i++) {
        const struct function_verdict *verdict = &groups->functions[i];
        bool is_slower = verdict->self.verdict == VERDICT_SLOWER;
        double ns = (is_slower ? 1 : -1) * verdict->self.estimate * verdict->calls.old;

        if (is_flagged(verdict->self.verdict) &&
            (is_slower == leads_with_slower ? ns > most_ns : is_slower)) {
            judgement->headline =
                (struct headline){&groups->pairs.items[i], TOTAL_TIME, .change = verdict->self};
            leads_with_slower = is_slower;
            most_ns = ns;
        }
    }
}

bool group_diff_init(struct group_diff *diff, const struct table_options *options,
                     struct judgement *judgement, const struct trace *traces, texts_t *warnings)
{
    const struct group_by *by = &options->group_by;
    const struct run_set *sides = judgement->sides;
    struct table_request request = options->request;
    const struct function *function;
    bool repeats_time = false;
    struct error error;

    *diff = (struct group_diff){
        .groups = {MAX(request.most_rows == SIZE_MAX ? 0 : request.most_rows, MOST_COMPARED),
                   compare_by_time, .run_count = sides[OLD].runs.count + sides[NEW].runs.count}};
    request.is_diff = true;
    if (!group_columns_init(&diff->columns, &request, &by->value, &error)) {
        say("%s", error.text);
        return false;
    }
    if (!group_side(&diff->groups, by, sides, traces, OLD, &repeats_time) ||
        !(function = group_side(&diff->groups, by, sides, traces, NEW, &repeats_time)) ||
        !finish_groups(&diff->groups, function, repeats_time, warnings))
        return false;
    group_verdicts_init(&diff->verdicts, judgement, &diff->groups, function);
    array_for_each(judged, &diff->verdicts.groups)
        judged->function.label = group_label(function->label, &by->value, judged->group);
    lead_with_change(judgement, &diff->verdicts);
    return true;
}

void group_diff_deinit(struct group_diff *diff)
{
    group_verdicts_deinit(&diff->verdicts);
    value_groups_deinit(&diff->groups);
    if (diff->columns.choice.set)
        group_columns_deinit(&diff->columns);
}
