#include "cmd/base/message.h"
#include "cmd/diff.h"
#include "cmd/group_by.h"
#include "cmd/input.h"
#include "cmd/view/report/histogram_table.h"
#include "cmd/view/report/line_times.h"
#include "cmd/view/report/report_table.h"
#include "cmd/view/text/notes.h"
#include "utils/catalog/lookup.h"

enum { KEY_DIFF = FIRST_LONG_KEY, KEY_HISTOGRAM, KEY_LINES, KEY_TASK };

struct report_command {
    struct table_options options;
    bool by_thread;
    const char *compared;
    const char *histogram_of;
};

static void check_combination(const struct parser *parser, void *input)
{
    struct report_command *command = input;

    command->options.traces.most = command->compared ? 1 : 0;
    if (command->by_thread &&
        (command->compared || command->histogram_of || command->options.request.source ||
         command->options.request.mode != MODE_SUMS))
        usage_error(
            parser,
            "--task does not go with --diff, --histogram, --srcline, --avg-total or --avg-self");
    if (command->histogram_of && (command->compared || command->options.request.mode != MODE_SUMS))
        usage_error(parser, "--histogram is of one function's total time, and does not go with "
                            "--diff, --avg-total or --avg-self");
    if (command->options.traces.finest_frame == FRAME_LINE &&
        (command->by_thread || command->compared || command->histogram_of))
        usage_error(parser, "--lines does not go with --task, --diff or --histogram");
    if (command->options.group_by.function && (command->by_thread || command->histogram_of ||
                                               command->options.traces.finest_frame == FRAME_LINE))
        usage_error(parser, "--group-by does not go with --task, --histogram or --lines");
    if (command->options.has_policy && !command->compared)
        usage_error(parser, "--diff-policy and --sort-column need --diff");
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct report_command *command = input;

    (void)parser;
    if (key == KEY_TASK)
        command->by_thread = true;
    else if (key == KEY_LINES)
        command->options.traces.finest_frame = FRAME_LINE;
    else if (key == KEY_DIFF)
        command->compared = value;
    else
        command->histogram_of = value;
}

static int show_histogram(const struct report_command *command, const struct summed_traces *sum,
                          const struct health *health)
{
    struct function **functions = sum->catalog.functions.items;
    size_t count = sum->catalog.functions.count, first = 0;
    AUTO_FREE bool *chosen = allocate(count, sizeof *chosen);
    struct function_stats stats = {0};
    struct output output;
    struct result result;
    struct error error;
    int status;

    if (!find_one_function(functions, count, command->histogram_of, chosen, &error))
        return say_error(&error);
    for (size_t i = count; i-- > 0;)
        if (chosen[i])
            stats_merge(&stats, &sum->profile.functions.items[first = i]);
    if (!stats.calls || functions[first]->lacks_durations) {
        say_not_called(&sum->catalog, chosen);
        histogram_deinit(&stats.totals);
        return EXIT_UNUSABLE;
    }
    output_open(&output, &command->options.view.output);
    result = result_start(&output, command->options.request.format, health_summary(health));
    print_histogram(&result, functions[first], &stats);
    result_finish(&result);
    histogram_deinit(&stats.totals);
    status = output_close(&output);
    if (!command->options.view.quiet && !output.reader_left)
        note_distortions(&sum->profile, false);
    if (functions[first]->muted && !command->options.view.quiet && !output.reader_left)
        say("%s was muted: these are only its calls before that", functions[first]->label);
    return status;
}

static void warn_of_counters(const struct profile *profile)
{
    bytes_t unread = {0};

    array_for_each(counter, &profile->counters) {
        if (counter->runs != profile->runs)
            warn("only some of the runs counted %s, so it has no sum", counter->name);
        else if (counter->unknowns)
            bytes_put_item(&unread, ", ", counter->name);
    }
    if (unread.count)
        warn("some readings of %s failed; the functions that were open then have no count",
             bytes_as_text(&unread));
    array_free(&unread);
}

static int show_table(const struct table_options *options, const struct column_choice *choice,
                      const struct summed_traces *sum, const struct health *health)
{
    struct output output;
    struct result result;
    bool marked;
    int status;

    output_open(&output, &options->view.output);
    result = result_start(&output, options->request.format, health_summary(health));
    marked = print_report(&result, choice, &sum->catalog, &sum->profile);
    result_finish(&result);
    status = output_close(&output);
    if (!options->view.quiet && !output.reader_left) {
        note_distortions(&sum->profile, marked);
        note_sleep(&sum->profile, choice);
        note_muted(&sum->catalog);
        note_unrecorded(choice, sum->profile.lacking_modes);
    }
    if (!choice->set->of_threads)
        warn_of_counters(&sum->profile);
    return status;
}

static int show(const struct report_command *command, const struct summed_traces *sum,
                const struct health *health)
{
    struct table_request request = command->options.request;
    int status = EXIT_UNUSABLE;
    struct column_choice choice;
    struct error error;

    request.profile = &sum->profile;
    if (!column_choice_init(&choice, command->by_thread ? &thread_metrics : &function_metrics,
                            &request, &error))
        say("%s", error.text);
    else if (command->histogram_of)
        status = show_histogram(command, sum, health);
    else
        status = show_table(&command->options, &choice, sum, health);
    column_choice_deinit(&choice);
    return status;
}

static int report(struct report_command *command)
{
    struct table_options *options = &command->options;
    enum stats_detail detail = table_request_detail(&options->request);
    struct summed_traces sum = {0};
    struct health health = {0};
    int status = EXIT_UNUSABLE;

    sum.profile.wants_percentiles = command->histogram_of || detail == DETAIL_PERCENTILES;
    sum.profile.wants_only_sums = detail == DETAIL_SUMS;
    if (input_sum(&sum, &options->traces, &health)) {
        if (options->traces.finest_frame == FRAME_LINE && !keep_lines(&sum.catalog, &sum.profile))
            warn("no sample has a line of the program itself; %s", why_no_lines(&sum.catalog));
        name_functions(sum.catalog.functions.items, sum.catalog.functions.count,
                       options->view.names);
        status = show(command, &sum, &health);
    }
    warn_all(&health.warnings);
    summed_traces_deinit(&sum);
    return status;
}

static int run(struct parser *parser)
{
    struct report_command command = {.options.request.most_rows = SIZE_MAX};
    int status;

    parse_options(parser, &command);
    if (command.compared)
        status =
            diff_traces(&command.options, *command.options.traces.paths.items, command.compared);
    else
        status =
            command.options.group_by.function ? report_groups(&command.options) : report(&command);
    table_options_deinit(&command.options);
    return status;
}

static char *thread_keys(void)
{
    return metric_list(&thread_metrics);
}

static const struct option_row rows[] = {
    {"task", KEY_TASK, .list = thread_keys, .help = "A row for each thread, with its own keys"},
    {"lines", KEY_LINES, .help = "A row for each source line, in a trace of --profile"},
    {"histogram", KEY_HISTOGRAM, "FUNC", .help = "How long the calls of FUNC took"},
    {"diff", KEY_DIFF, "NEW", IS_RARE | TAKES_FILE, .help = "The same as 'ftr diff TRACE NEW'"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = check_combination,
    .parts = PARTS({&table_options, .offset = offsetof(struct report_command, options)},
                   {FORMAT_OPTION(NAMES("text", "csv", "json", "markdown"),
                                  "text (default), csv, json or markdown"),
                    .offset = offsetof(struct report_command, options.request.format)}),
};

const struct command report_command = {
    .name = "report",
    .run = run,
    .options = &own_options,
    .usage = "[TRACE...]",
    .summary = "a table by function, or by thread",
    .description = "Shows where the time went, by function. Total time runs from entry to exit, "
                   "and counts recursion once. Self time is total less the traced calls made "
                   "directly. Several traces are summed.",
    .details = "The tracer's own cost is subtracted; under --no-compensate, a * marks a self time "
               "that is mostly that. Time off the CPU is a child "
               "named linux:schedule, and percentages are of the time on the CPU. A call that "
               "never returned counts, and ends where its thread "
               "was last seen. In CSV and JSON, times are whole nanoseconds.",
    .examples =
        TERMS({"ftr report -s self -n 20", "The hot spots"},
              {"ftr report --avg-total -s max", "The functions with the slowest single calls"},
              {"ftr report --group-by handle_request@kind", "Which kind of request is slow"},
              {"ftr report --format=csv -f all > profile.csv", "Every column, for a spreadsheet"}),
    .statuses = reading_statuses,
    .variables = viewing_variables,
    .related = NAMES("record", "graph", "explain", "diff", "tui"),
    .pages = NAMES("commands.md", "answers.md", "filters.md"),
};
